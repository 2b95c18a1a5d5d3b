// How a process finds its collector or starts it, and what it says to it.
#pragma once

#include <csignal>

#include "record/channel/socket_address.hpp"

namespace parscope::channel {

struct Header;

// Asks the collector to drain now.
inline constexpr int wake_signal = SIGURG;

// In place of the collector's id, for a process in a PID namespace below the collector's. That word is then a futex.
inline constexpr pid_t out_of_sight = -1;

enum class Greeting : uint32_t {
    process,    // with its memory
    no_memory,  // a process that could not make any
    keeper,     // `parscope run` around the job: the collector stays until this connection is shut down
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
    Greeting greeting{};
    uint32_t padding = 0;
    Nesting nesting;
};

// The inode of this process's namespace of a kind, such as "net", or 0.
uint64_t namespace_of(const char* kind);

// Where the collector of a `parscope run` around the job listens.
Meeting keepers_meeting(const char* job);
bool is_collectors_socket(int socket, const char* job);

// Where rank 0 asks for the summary, inside a launcher.
inline Meeting summarisers_meeting(const char* job) { return meeting_for(job, "summary"); }

struct Met {
    int socket = -1;  // leads to a collector of this user's
    Meeting meeting;
    bool is_new = false;  // this process has started it
};

// It is not new if another process has the name.
Met start_collector(Meeting meeting, const char* command, const char* run);

// Finds the collector that this process or an ancestor has met, or the keeper's, or else one in its own namespaces.
// If there is none it starts one for `run`. Slurm kills all that a step has started, so one that is started in a step
// serves only that. It never waits long.
Met meet_collector(const char* job, const char* command, const char* run);

bool greet(int socket, Greeting greeting, int memory = -1, Nesting nesting = {});

// Asks the collector to drain now. False if it is known to be gone.
bool wake(Header& header, int64_t monotonic_now);

// Greets whoever listens there, and waits until they close the connection.
void visit(Meeting meeting, Greeting greeting, int patience_ms);

// If this process met another collector before its `exec`, that is told to forget it.
void leave_earlier_collector(Meeting meeting);

}  // namespace parscope::channel
