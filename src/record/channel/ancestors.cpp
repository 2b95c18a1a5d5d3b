#include "record/channel/ancestors.hpp"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>

namespace parscope::channel {
namespace {

long open_process_file(pid_t process, const char* file) {
    char path[64];
    if (process == this_process) {
        snprintf(path, sizeof path, "/proc/self/%s", file);
    } else {
        snprintf(path, sizeof path, "/proc/%d/%s", process, file);
    }
    return syscall(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC);
}

}  // namespace

std::string_view read_process_file(pid_t process, const char* file, std::span<char> room) {
    const long opened = open_process_file(process, file);
    const long read = opened < 0 ? 0 : syscall(SYS_read, opened, room.data(), room.size() - 1);
    if (opened >= 0) syscall(SYS_close, opened);
    const size_t size = read > 0 ? read : 0;
    room[size] = '\0';
    return {room.data(), size};
}

bool has_name(pid_t process, std::string_view start) {
    char name[32];
    return process > 0 && read_process_file(process, "comm", name).starts_with(start);
}

// It follows the name and the state: "4711 (app) S 4710".
pid_t parent_of(pid_t process) {
    char text[128];
    const char* name_end = strrchr(read_process_file(process, "stat", text).data(), ')');
    return name_end != nullptr && strlen(name_end) > 4 ? static_cast<pid_t>(strtol(name_end + 4, nullptr, 10)) : 0;
}

bool shares_variable(pid_t process, const char* variable) {
    const char* value = getenv(variable);
    const long file = value != nullptr ? open_process_file(process, "environ") : -1;
    if (file < 0) return false;
    char wanted[96];
    snprintf(wanted, sizeof wanted, "%s=%s", variable, value);
    const char* awaited = wanted;  // null for the rest of an entry that differs
    bool is_found = false;
    char part[1024];
    for (long size = 0; !is_found && (size = syscall(SYS_read, file, part, sizeof part)) > 0;) {
        for (const char letter : std::span(part, size)) {
            const bool matches = awaited != nullptr && *awaited == letter;
            is_found |= matches && letter == '\0';
            awaited = letter == '\0' ? wanted : matches ? awaited + 1 : nullptr;
        }
    }
    syscall(SYS_close, file);
    return is_found;
}

pid_t own_peer(int socket) {
    ucred peer{};
    socklen_t size = sizeof peer;
    return getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 && peer.uid == geteuid() ? peer.pid : -1;
}

uint64_t peers_inode(int socket) {
    constexpr int peer_pidfd = 77;  // SO_PEERPIDFD
    int pidfd = -1;
    socklen_t size = sizeof pidfd;
    if (getsockopt(socket, SOL_SOCKET, peer_pidfd, &pidfd, &size) != 0) return 0;
    struct statx status {};
    syscall(SYS_statx, pidfd, "", AT_EMPTY_PATH, STATX_INO, &status);
    syscall(SYS_close, pidfd);
    return status.stx_ino;
}

}  // namespace parscope::channel
