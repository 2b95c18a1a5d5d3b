#include "record/probes/io/paths.hpp"

#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <climits>
#include <cstring>
#include <string_view>

namespace parscope::io {

size_t path_of_descriptor(int descriptor, std::span<char> room) {
    constexpr std::string_view gone = " (deleted)";
    char link[32] = "/proc/self/fd/";
    std::to_chars(link + strlen(link), std::end(link), descriptor);
    const long size = syscall(SYS_readlinkat, AT_FDCWD, link, room.data(), room.size());
    if (size <= 0) return 0;
    return std::string_view(room.data(), size).ends_with(gone) ? size - gone.size() : size;
}

// Links are not followed, since that would ask the file system more than the program does.
size_t absolute_path(int folder, const char* path, std::span<char> room) {
    size_t size = 0;
    if (path[0] != '/' && folder != AT_FDCWD) {
        size = path_of_descriptor(folder, room);
    } else if (path[0] != '/') {
        const long with_end = syscall(SYS_getcwd, room.data(), room.size());
        size = with_end > 0 ? with_end - 1 : room.size();
    }
    if (path[0] != '/' && (size == 0 || size == room.size())) return size == 0 || room.size() >= PATH_MAX ? 0 : size;
    if (size == 1) size = 0;
    for (std::string_view rest = path; !rest.empty();) {
        const std::string_view name(rest.data(), std::min(rest.find('/'), rest.size()));
        rest.remove_prefix(std::min(name.size() + 1, rest.size()));
        if (name == "..") {
            while (size > 0 && room[--size] != '/') continue;
        } else if (!name.empty() && name != ".") {
            if (size + 1 + name.size() >= room.size()) return room.size() >= PATH_MAX ? size : room.size();
            room[size++] = '/';
            size = std::copy(name.begin(), name.end(), room.data() + size) - room.data();
        }
    }
    if (size == 0) room[size++] = '/';
    return size;
}

}  // namespace parscope::io
