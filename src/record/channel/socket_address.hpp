// How parscope's processes on a node find each other: by abstract sockets that are named for the node and a subject.
// Whoever binds a name first has it, and nothing is left in any file system. Each network namespace has its own names.
#pragma once

#include <sys/socket.h>
#include <sys/types.h>
#include <sys/un.h>

#include <cstdint>

#include "record/channel/ancestors.hpp"

namespace parscope::channel {

// The descriptor on which a process that `start_listener` has started finds its socket.
inline constexpr int listening_descriptor = 3;

struct SocketAddress {
    uint64_t name = 0;  // of the node and the subject

    bool operator==(const SocketAddress&) const = default;
};

// The host's name, unless PARSCOPE_NODE gives another.
void node_name(char* name, size_t capacity);

SocketAddress address_named(const char* subject, const char* part = nullptr);

// A listening socket, or -1 if another process has the name.
int listen_at(SocketAddress address);
bool is_taken(SocketAddress address);
SocketAddress address_of_listener(int listener);

// A socket that leads to a process of this user's, or -1. It never waits.
int connect_to(SocketAddress address);

void await_close(int socket, int timeout_ms);

}  // namespace parscope::channel
