#include "record/channel/socket_address.hpp"

#include <poll.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <cerrno>
#include <cinttypes>
#include <cstddef>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "record/channel/hash.hpp"
#include "record/channel/layout.hpp"
#include "record/channel/settings.hpp"

namespace parscope::channel {
namespace {

constexpr const char* name_start = "parscope.";

struct UnixAddress {
    sockaddr_un path{};
    socklen_t size = sizeof path;

    sockaddr* operator*() { return reinterpret_cast<sockaddr*>(&path); }
};

UnixAddress unix_address_of(SocketAddress address) {
    UnixAddress target{{.sun_family = AF_UNIX}};
    target.size =
        offsetof(sockaddr_un, sun_path) + 1 +
        snprintf(target.path.sun_path + 1, sizeof target.path.sun_path - 1, "%s%016" PRIx64, name_start, address.name);
    return target;
}

int new_socket() { return socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0); }

int give_up(int socket) {
    const int cause = errno;
    close(socket);
    errno = cause;
    return -1;
}

}  // namespace

void node_name(char* name, size_t capacity) {
    utsname system{};
    uname(&system);
    const char* given = getenv(node_variable);
    snprintf(name, capacity, "%s", given != nullptr && *given != '\0' ? given : system.nodename);
}

SocketAddress address_named(const char* subject, const char* part) {
    char node[128];
    node_name(node, sizeof node);
    return {mix_text(mix_text(mix_text(layout_mark, subject), part), node)};
}

int listen_at(SocketAddress address) {
    UnixAddress target = unix_address_of(address);
    const int socket = new_socket();
    if (socket < 0) return -1;
    return bind(socket, *target, target.size) == 0 && listen(socket, SOMAXCONN) == 0 ? socket : give_up(socket);
}

bool is_taken(SocketAddress address) {
    UnixAddress target = unix_address_of(address);
    const int socket = new_socket();
    if (socket < 0) return false;
    const bool is_in_use = bind(socket, *target, target.size) != 0 && errno == EADDRINUSE;
    close(socket);
    return is_in_use;
}

SocketAddress address_of_listener(int listener) {
    UnixAddress own;
    if (getsockname(listener, *own, &own.size) != 0 || own.path.sun_family != AF_UNIX ||
        own.size != unix_address_of({}).size)
        return {};
    return {strtoull(own.path.sun_path + 1 + strlen(name_start), nullptr, 16)};
}

int connect_to(SocketAddress address) {
    UnixAddress target = unix_address_of(address);
    const int socket = new_socket();
    if (socket < 0) return -1;
    if (connect(socket, *target, target.size) != 0) return give_up(socket);
    errno = EACCES;
    return own_peer(socket) >= 0 ? socket : give_up(socket);
}

void await_close(int socket, int timeout_ms) {
    // In short waits, since a program's timer may interrupt each.
    constexpr int wait_ms = 20;
    pollfd closed{socket, POLLIN, 0};
    for (int waited_ms = 0; socket >= 0 && waited_ms < timeout_ms;) {
        const int ready = poll(&closed, 1, wait_ms);
        if (ready > 0) return;
        waited_ms += ready == 0 ? wait_ms : 1;
    }
}

}  // namespace parscope::channel
