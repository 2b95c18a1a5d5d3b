// How a process finds its node's collector, or starts it. The collector listens on an abstract socket that is named
// for the user, the job and the node, so whoever binds that name first is the one to start it, and nothing is left
// in any file system.
#pragma once

#include <sys/socket.h>
#include <sys/types.h>
#include <sys/un.h>

#include <csignal>
#include <cstdint>

namespace parscope::channel {

// Asks the collector to drain now. It is ignored by default, so it harms no process that has the collector's id later.
inline constexpr int wake_signal = SIGURG;

// The descriptor on which a collector finds its listening socket.
inline constexpr int listening_descriptor = 3;

// The one message on a connection.
enum class Greeting : uint32_t {
    process,    // with its memory
    no_memory,  // a process that could not make any
    keeper,     // `parscope run` around the job: the collector stays until this connection is shut down
};

struct Meeting {
    sockaddr_un address;
    socklen_t size;
};

// The host's name, unless PARSCOPE_NODE gives another.
void node_name(char* name, size_t capacity);

Meeting meeting_for(const char* job);

// A socket that leads to this user's collector, or -1. With `command`, it starts one for `run` if there is none.
// It never waits long.
int meet_collector(const Meeting& meeting, const char* command, const char* run);

bool greet(int socket, Greeting greeting, int memory);

// Starts `arguments` so that the caller gets no SIGCHLD and its `wait` sees no child. Returns the process id, to be
// waited for with __WALL. A detached process is an orphan in a session of its own, and gets `pass` as its
// `listening_descriptor`.
pid_t start_unseen(const char* program, const char* const* arguments, bool detached, int pass);

}  // namespace parscope::channel
