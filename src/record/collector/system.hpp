// What the kernel says about the node and its processes. What cannot be read is left as it was.
#pragma once

#include <unordered_map>

#include "error/descriptor.hpp"
#include "store/format/messages.hpp"

namespace parscope::collector {

// All but the name and the clock.
format::Node describe_node();

// Since the machine started.
format::Load read_load();

// All its threads' together. Unlike the others it opens no file. 0 if it is gone.
Nanoseconds cpu_time_of(int pid);

void read_process_times(format::Process& process);

// Those, memory and limits.
void read_process(format::Process& process);
void read_thread(int pid, format::Thread& thread);

struct Faults {
    uint64_t minor = 0;
    uint64_t major = 0;
};
Faults read_faults(int pid);

// A pidfd, which is readable once the process has ended. Before Linux 5.3 there is none, and `is_alive` must be asked.
Descriptor watch_for_end(int pid);
bool is_alive(int pid);

// Whether its main thread is neither running nor ready to run.
bool is_asleep(int pid);

// As `wait` gives it, for a process that has ended. `watch` is its pidfd, or -1.
std::optional<int> wait_status(int pid, int watch);

// Bytes sent so far on each TCP connection of the node, by inode.
using TcpBytes = std::unordered_map<uint64_t, uint64_t>;
TcpBytes read_tcp_bytes();

// The inodes of a process's sockets.
std::vector<uint64_t> sockets_of(int pid);

}  // namespace parscope::collector
