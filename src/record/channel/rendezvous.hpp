// How a process finds its collector or starts it, and what it says to it.
#pragma once

#include <csignal>

#include "record/channel/socket_address.hpp"
#include "schema/units.hpp"

namespace parscope::channel {

struct Header;

// Asks the collector to drain now.
inline constexpr int wake_signal = SIGURG;

// In place of the collector's id, for a process in a PID namespace below the collector's. That word is then a futex.
inline constexpr pid_t out_of_sight = -1;

enum class Handshake : uint32_t {
    process,    // with its memory
    no_memory,  // a process that could not make any
    launcher,   // `parscope run` around the job: the collector stays until this connection is shut down
    moved,      // a process that another collector has taken over, after `exec`
    farewell,   // a process that exits: if it is the last, this connection closes only when the collector has ended
};

// How a process in a PID namespace below the collector's sees itself. Any other leaves it empty.
struct Nesting {
    pid_t pid = 0;
    pid_t outer_parent = 0;  // if it was forked by a process in the collector's namespace
    uint64_t pid_namespace = 0;
};

// The one message on a connection.
struct Message {
    Handshake handshake{};
    uint32_t padding = 0;
    Nesting nesting;
};

// The inode of this process's namespace of a kind, such as "net", or 0.
uint64_t namespace_of(const char* kind);

// Where the collector of a `parscope run` around the job listens.
SocketAddress launchers_address(const char* job);
bool is_collectors_socket(int socket, const char* job);

// Where rank 0 asks for the summary, inside a launcher.
inline SocketAddress summarisers_address(const char* job) { return address_named(job, "summary"); }

struct Connection {
    int socket = -1;  // leads to a collector of this user's
    SocketAddress address;
    bool is_new = false;  // this process has started it
};

// It is not new if another process has the name.
Connection start_collector(SocketAddress address, const char* command, const char* run);

// Finds the collector that this process or an ancestor has used, or the launcher's, or else one in its own namespaces.
// If there is none it starts one for `run`. Slurm kills all that a step has started, so one that is started in a step
// serves only that. It never waits long.
Connection connect_to_collector(const char* job, const char* command, const char* run);

bool send_handshake(int socket, Handshake handshake, int memory = -1, Nesting nesting = {});

// Asks the collector to drain now. False if it is known to be gone.
bool wake(Header& header, Nanoseconds monotonic_now);

// Sends a handshake to whoever listens there, and waits until they close the connection.
void visit(SocketAddress address, Handshake handshake, int timeout_ms);

// If this process had another collector before its `exec`, that is told to forget it.
void leave_earlier_collector(SocketAddress address);

}  // namespace parscope::channel
