#include "record/channel/loadable.hpp"

#include <elf.h>
#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstring>
#include <string_view>

// The linker defines it.
extern "C" [[gnu::visibility("hidden")]] const Elf64_Ehdr __ehdr_start;

namespace parscope::channel {
namespace {

// As much of a file as the kernel looks at, and a zero.
struct FirstBytes {
    static constexpr size_t capacity = 256;

    char text[capacity + 1];
};

constinit std::atomic<uint64_t> bytes_read{0};

bool read_at(int file, void* to, size_t size, uint64_t offset) {
    const long result = syscall(SYS_pread64, file, to, size, offset);
    bytes_read += std::max(result, 0L);
    return result == static_cast<long>(size);
}

// `file` is -1 if it cannot be read.
bool gains_privileges(int file, const struct stat& status) {
    const long user = syscall(SYS_getuid);
    const bool sets_ids =
        ((status.st_mode & S_ISUID) != 0 && status.st_uid != user) ||
        ((status.st_mode & S_ISGID) != 0 && (status.st_mode & S_IXGRP) != 0 && status.st_gid != syscall(SYS_getgid));
    if (!sets_ids && (user == 0 || syscall(SYS_fgetxattr, file, "security.capability", nullptr, 0) <= 0)) return false;
    struct statfs system {};
    syscall(SYS_fstatfs, file, &system);
    return (system.f_flags & ST_NOSUID) == 0 && syscall(SYS_prctl, PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0) != 1;
}

// The loader's name overwrites `start`.
Loadable examine_elf(int file, bool is_itself_loader, FirstBytes& start) {
    Elf64_Ehdr header;
    memcpy(&header, start.text, sizeof header);
    if (header.e_ident[EI_CLASS] != ELFCLASS64) return Loadable::narrow;
    if (header.e_machine != __ehdr_start.e_machine) return Loadable::other_machine;
    for (size_t i = 0; i < header.e_phnum; i++) {
        Elf64_Phdr segment;
        const uint64_t offset = header.e_phoff + i * sizeof segment;
        if (offset <= FirstBytes::capacity - sizeof segment) {
            memcpy(&segment, start.text + offset, sizeof segment);
        } else if (!read_at(file, &segment, sizeof segment, offset)) {
            break;
        }
        if (segment.p_type != PT_INTERP) continue;
        const size_t size = std::min<uint64_t>(segment.p_filesz, FirstBytes::capacity);
        if (!read_at(file, start.text, size, segment.p_offset + segment.p_filesz - size)) return Loadable::unreadable;
        return is_loader(start.text) ? Loadable::yes : Loadable::other_libc;
    }
    return is_itself_loader ? Loadable::yes : Loadable::is_static;
}

}  // namespace

uint64_t bytes_examined() { return bytes_read; }

const char* file_name_in(const char* path) {
    const char* slash = strrchr(path, '/');
    return slash != nullptr ? slash + 1 : path;
}

bool is_loader(const char* path) {
    const std::string_view name = file_name_in(path);
    return name.starts_with("ld-linux") || name.starts_with("ld-2.") || name.starts_with("ld-lsb") || name == "ld.so";
}

Loadable examine_program(int folder, const char* path, bool follows_scripts) {
    constexpr int max_interpreters = 5;
    FirstBytes start;
    for (int depth = 0; depth <= max_interpreters; depth++, folder = AT_FDCWD) {
        // Opening a device or a pipe would have effects.
        struct stat status;
        if (syscall(SYS_newfstatat, folder, path, &status, 0) != 0 || !S_ISREG(status.st_mode) ||
            (status.st_mode & (S_IXUSR | S_IXGRP | S_IXOTH)) == 0)
            return Loadable::absent;
        const bool is_itself_loader = is_loader(path);
        const auto file = static_cast<int>(syscall(SYS_openat, folder, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK));
        if (file < 0) return gains_privileges(file, status) ? Loadable::privileged : Loadable::unreadable;
        start = {};
        read_at(file, start.text, FirstBytes::capacity, 0);
        const bool is_script = start.text[0] == '#' && start.text[1] == '!';
        const Loadable found = memcmp(start.text, ELFMAG, SELFMAG) != 0 ? Loadable::yes  // a shell will read it
                               : gains_privileges(file, status)         ? Loadable::privileged
                                                                        : examine_elf(file, is_itself_loader, start);
        syscall(SYS_close, file);
        if (!is_script || !follows_scripts) return found;
        char* interpreter = start.text + 2 + strspn(start.text + 2, " \t");
        interpreter[strcspn(interpreter, " \t\n")] = '\0';
        if (*interpreter == '\0') return found;
        path = interpreter;
    }
    return Loadable::absent;
}

}  // namespace parscope::channel
