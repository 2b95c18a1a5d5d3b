#include "record/probes/cuda/module/private_copy.hpp"

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/sendfile.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string_view>

#include "record/probes/cuda/open_file.hpp"
#include "record/probes/cuda/recorder.hpp"
#include "record/runtime/arch/arch.hpp"

namespace parscope::cuda {
namespace {

using FilePath = char[PATH_MAX];

bool is_for_this_machine(const char* path) {
    Elf64_Ehdr header{};
    return OpenFile(path).read(header, 0) && header.e_machine == arch::elf_machine;
}

// LD_LIBRARY_PATH, the program's own search path and the system's folders.
bool find_on_search_path(const char* name, FilePath& path) {
    void* const program = dlopen(nullptr, RTLD_LAZY);
    Dl_serinfo size{};
    if (program == nullptr || dlinfo(program, RTLD_DI_SERINFOSIZE, &size) != 0) return false;
    auto* const list = static_cast<Dl_serinfo*>(malloc(size.dls_size + sizeof size));
    if (list == nullptr) return false;
    *list = size;
    const unsigned count = dlinfo(program, RTLD_DI_SERINFO, list) == 0 ? list->dls_cnt : 0;
    const Dl_serpath* const folders = list->dls_serpath;
    bool is_found = false;
    for (unsigned i = 0; i < count && !is_found; i++) {
        snprintf(path, sizeof path, "%s/%s", folders[i].dls_name, name);
        is_found = is_for_this_machine(path);
    }
    free(list);
    return is_found;
}

// In each of its formats, the cache has whole paths that end in a zero.
bool find_in_loaders_cache(std::string_view name, FilePath& path) {
    FILE* const cache = fopen("/etc/ld.so.cache", "re");
    if (cache == nullptr) return false;
    char* text = nullptr;
    size_t room = 0;
    bool is_found = false;
    while (!is_found && getdelim(&text, &room, '\0', cache) > 0) {
        is_found = text[0] == '/' && strrchr(text, '/') + 1 == name && is_for_this_machine(text);
        if (is_found) snprintf(path, sizeof path, "%s", text);
    }
    free(text);
    fclose(cache);
    return is_found;
}

// Beyond the program's limit on the size of files, a write would raise SIGXFSZ.
bool copy_all(const OpenFile& from, const OpenFile& to) {
    const off_t size = lseek(from.descriptor, 0, SEEK_END);
    rlimit limit{};
    if (size < 0 || to.descriptor < 0 || getrlimit(RLIMIT_FSIZE, &limit) != 0) return false;
    errno = EFBIG;
    if (static_cast<rlim_t>(size) > limit.rlim_cur) return false;
    for (off_t done = 0; done < size;)
        if (sendfile(to.descriptor, from.descriptor, &done, size - done) <= 0) return false;
    return true;
}

// It loses its first letter.
bool change_soname(const OpenFile& file) {
    errno = ENOEXEC;
    Elf64_Ehdr header{};
    if (!file.read(header, 0)) return false;
    Elf64_Phdr segment{};
    for (size_t i = 0; segment.p_type != PT_DYNAMIC; i++)
        if (i == header.e_phnum || !file.read(segment, header.e_phoff + i * sizeof segment)) return false;
    Elf64_Dyn entry{};
    for (auto place = static_cast<off_t>(segment.p_offset); file.read(entry, place); place += sizeof entry) {
        if (entry.d_tag == DT_NULL) return true;
        if (entry.d_tag != DT_SONAME) continue;
        entry.d_un.d_val++;
        return pwrite(file.descriptor, &entry, sizeof entry, place) == sizeof entry;
    }
    return false;
}

// Samples, debuggers and the library itself find its file by this name. It is spelt as no program would ask for it.
void name_after(void* library, const char* path) {
    link_map* loaded = nullptr;
    char* name = nullptr;
    const char* const last = strrchr(path, '/');
    if (dlinfo(library, RTLD_DI_LINKMAP, &loaded) == 0 &&
        asprintf(&name, "%.*s/./.%s", static_cast<int>(last - path), path, last) > 0)
        __atomic_store_n(&loaded->l_name, name, __ATOMIC_RELEASE);  // another thread may still read the earlier one
}

}  // namespace

void* load_private_copy(const char* file, char (&why)[PATH_MAX]) {
    const auto fail = [&](const char* cause) {
        snprintf(why, sizeof why, "%s: %s", file, cause != nullptr ? cause : "it cannot be loaded");
        return nullptr;
    };
    FilePath path;
    snprintf(path, sizeof path, "%s", file);
    if (strchr(file, '/') == nullptr && !find_on_search_path(file, path) && !find_in_loaders_cache(file, path))
        return fail(strerror(ENOENT));
    const OpenFile original(path);
    if (original.descriptor < 0) return fail(strerror(errno));
    const OpenFile copy(static_cast<int>(syscall(SYS_memfd_create, "libcupti.so", MFD_CLOEXEC)));
    if (!copy_all(original, copy) || !change_soname(copy)) return fail(strerror(errno));
    // The loader remembers the name, and the descriptor's number will be used again. So each has one more slash.
    static constinit int copies = 0;
    char name[96];
    snprintf(name, sizeof name, "%s%.*s%d", private_copy_prefix, copies++, "////////////////", copy.descriptor);
    void* const library = dlopen(name, RTLD_NOW | RTLD_LOCAL);
    if (library == nullptr) return fail(dlerror());
    name_after(library, path);
    return library;
}

}  // namespace parscope::cuda
