#include "record/runtime/unwind/loader.hpp"

#include <dlfcn.h>
#include <fcntl.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <string_view>

#include "record/channel/hash.hpp"
#include "record/clock/clock.hpp"
#include "record/runtime/guards.hpp"
#include "record/runtime/unwind/readable.hpp"

namespace parscope::runtime {
namespace {

// `struct dl_find_object`, which older headers lack.
struct FoundObject {
    uint64_t flags;
    uintptr_t start;
    uintptr_t end;
    uintptr_t link_map;
    uintptr_t frame_index;
    uint64_t reserved[7];
};

struct Segments {
    uintptr_t headers = 0;
    size_t count = 0;
};

struct Loader {
    int (*find_object)(uintptr_t, FoundObject*) = nullptr;
    uintptr_t program = 0;  // its link map, which begins the list
    Segments program_segments;
    uintptr_t vdso = 0;
    uintptr_t page = min_page;
};
constinit Loader loader;

template <class T>
bool copy(T& to, uintptr_t from) {
    return copy_if_readable(&to, from, sizeof to);
}

// The list may change meanwhile. What comes of that fails in `read_image`, or does not hold the address.
uintptr_t nearest_in_list(uintptr_t address) {
    Readable memory;
    uintptr_t nearest = 0;
    uintptr_t nearest_bias = 0;
    uintptr_t map = loader.program;
    for (uint32_t seen = 0; map != 0 && seen < max_modules; seen++) {
        uintptr_t bias = 0;
        if (!memory.word(map + offsetof(link_map, l_addr), bias)) break;
        if (bias <= address && (nearest == 0 || bias > nearest_bias)) {
            nearest = map;
            nearest_bias = bias;
        }
        if (!memory.word(map + offsetof(link_map, l_next), map)) break;
    }
    return nearest;
}

Segments segments_of(const LoadedObject& object, uintptr_t bias) {
    if (object.link_map == loader.program) return loader.program_segments;
    for (const uintptr_t start : {object.mapped.low, bias}) {
        Elf64_Ehdr header;
        if (copy(header, start) && memcmp(header.e_ident, ELFMAG, SELFMAG) == 0)
            return {start + header.e_phoff, header.e_phnum};
    }
    return {};
}

template <class Visit>
bool for_each_segment(Segments segments, Visit visit) {
    constexpr size_t batch = 8;
    Elf64_Phdr headers[batch];
    for (size_t first = 0; first < segments.count; first += batch) {
        const size_t count = std::min(batch, segments.count - first);
        if (!copy_if_readable(headers, segments.headers + first * sizeof *headers, count * sizeof *headers))
            return false;
        std::for_each(headers, headers + count, visit);
    }
    return segments.count > 0;
}

void read_build_id(Range notes, uintptr_t alignment, Module& module) {
    const auto aligned = [alignment](uintptr_t address) { return (address + alignment - 1) & -alignment; };
    struct {
        Elf64_Nhdr header;
        char owner[4];
    } note;
    for (uintptr_t at = notes.low; notes.holds(at + sizeof note) && copy(note, at);) {
        const uintptr_t content = aligned(at + sizeof note.header + note.header.n_namesz);
        if (note.header.n_type == NT_GNU_BUILD_ID && memcmp(note.owner, ELF_NOTE_GNU, sizeof note.owner) == 0) {
            const uint32_t size = note.header.n_descsz;
            if (size <= sizeof module.build_id && copy_if_readable(module.build_id, content, size))
                module.build_id_size = size;
            return;
        }
        at = aligned(content + note.header.n_descsz);
    }
}

bool copy_name(char (&name)[max_path_size], uintptr_t from) {
    for (size_t size = 0; size < max_path_size;) {
        const size_t part = std::min(max_path_size - size, min_page - (from + size) % min_page);
        if (!copy_if_readable(name + size, from + size, part)) return false;
        if (memchr(name + size, 0, part) != nullptr) return true;
        size += part;
    }
    return false;
}

// Leaves `path` alone if there is no such link.
bool read_link(const char* link, char (&path)[max_path_size]) {
    const long size = syscall(SYS_readlinkat, AT_FDCWD, link, path, max_path_size - 1);
    if (size <= 0) return false;
    constexpr std::string_view deleted = " (deleted)";
    path[std::string_view(path, size).ends_with(deleted) ? size - deleted.size() : size] = '\0';
    return true;
}

// The kernel knows the file, even if the program has changed directory since it loaded it.
bool read_mapped_path(Range mapping, char (&path)[max_path_size]) {
    char link[64] = "/proc/self/map_files/";
    char* end = std::to_chars(link + strlen(link), std::end(link) - 1, mapping.low, 16).ptr;
    *end++ = '-';
    std::to_chars(end, std::end(link), mapping.high, 16);
    return read_link(link, path);
}

void prefix_directory(char (&path)[max_path_size]) {
    const size_t size = strlen(path) + 1;
    char* const name = static_cast<char*>(memmove(path + max_path_size - size, path, size));
    long prefix = syscall(SYS_getcwd, path, max_path_size - size);
    if (prefix > 0) path[prefix - 1] = '/';
    memmove(path + std::max(prefix, 0L), name, size);
}

}  // namespace

void prepare_loader(bool ask_directly) {
    // A failed `dlsym` would leave a message for the program's `dlerror`.
    void* found = ask_directly ? dlsym(RTLD_DEFAULT, "_dl_find_object") : nullptr;
    if (ask_directly && found == nullptr) dlerror();
    loader.find_object = reinterpret_cast<decltype(loader.find_object)>(found);
    loader.program = reinterpret_cast<uintptr_t>(_r_debug.r_map);
    loader.vdso = getauxval(AT_SYSINFO_EHDR);
    loader.page = getauxval(AT_PAGESZ);
    dl_iterate_phdr(
        [](dl_phdr_info* program, size_t, void*) {
            loader.program_segments = {reinterpret_cast<uintptr_t>(program->dlpi_phdr), program->dlpi_phnum};
            return 1;
        },
        nullptr);
}

bool can_ask_loader() { return loader.find_object != nullptr; }

LoadedObject object_at(uintptr_t address) {
    if (!can_ask_loader()) return {nearest_in_list(address)};
    FoundObject found;
    if (loader.find_object(address, &found) != 0) return {};
    return {found.link_map, {found.start, found.end}, found.frame_index};
}

bool read_image(const LoadedObject& object, Image& image) {
    link_map map;
    if (!copy(map, object.link_map) || !copy_name(image.path, reinterpret_cast<uintptr_t>(map.l_name))) return false;
    image.bias = map.l_addr;
    image.name_hash = channel::mix_text(0, image.path);
    const auto range_of = [&](const Elf64_Phdr& segment, uint64_t size) {
        return Range{image.bias + segment.p_vaddr, image.bias + segment.p_vaddr + size};
    };
    const Segments segments = segments_of(object, image.bias);
    Range index;
    const bool was_read = for_each_segment(segments, [&](const Elf64_Phdr& segment) {
        const Range range = range_of(segment, segment.p_filesz);
        if (segment.p_type == PT_GNU_EH_FRAME) index = range;
        if (segment.p_type == PT_NOTE) read_build_id(range, segment.p_align == 8 ? 8 : 4, image.module);
        if (segment.p_type != PT_LOAD) return;
        if (image.mapped.high == 0) {
            image.first_mapping = {range.low & -loader.page, (range.high + loader.page - 1) & -loader.page};
            image.mapped.low = image.first_mapping.low;
        }
        image.mapped.high = range_of(segment, segment.p_memsz).high;
    });
    const auto segment_at = [&](uintptr_t address) {
        Range found;
        for_each_segment(segments, [&](const Elf64_Phdr& segment) {
            const Range range = range_of(segment, segment.p_filesz);
            if (segment.p_type == PT_LOAD && (segment.p_flags & PF_R) != 0 && range.holds(address)) found = range;
        });
        return found;
    };
    if (index.low < index.high && index.high <= segment_at(index.low).high)
        image.table = {index, segment_at(start_of_entries(index))};
    return was_read;
}

void find_file(const LoadedObject& object, Image& image) {
    const KeepErrno keep;
    if (image.mapped.low == loader.vdso) {
        memcpy(image.path, "[vdso]", sizeof "[vdso]");
        return;
    }
    // That link is much quicker to read than a mapping's. It names the loader if that was started as the program.
    if (object.link_map == loader.program && getauxval(AT_BASE) != 0) read_link("/proc/self/exe", image.path);
    if (image.path[0] != '/' && !read_mapped_path(image.first_mapping, image.path)) {
        if (object.link_map != loader.program) {
            prefix_directory(image.path);
        } else if (!read_link("/proc/self/exe", image.path)) {
            // A bare name was looked for on the PATH. The kernel knows where it was found, but for a script names that.
            const auto* started = reinterpret_cast<const char*>(getauxval(AT_EXECFN));
            const bool is_bare = strchr(program_invocation_name, '/') == nullptr && started != nullptr;
            strncpy(image.path, is_bare ? started : program_invocation_name, max_path_size - 1);
            image.path[max_path_size - 1] = '\0';
        }
    }
    struct stat file {};
    if (syscall(SYS_newfstatat, AT_FDCWD, image.path, &file, 0) != 0) return;
    image.module.file_size = file.st_size;
    image.module.modified_ns = clock::nanoseconds(file.st_mtim);
}

}  // namespace parscope::runtime
