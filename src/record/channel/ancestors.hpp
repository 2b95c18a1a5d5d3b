// What /proc tells of the processes above this one. It allocates nothing, and calls nothing that a probe counts.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <span>
#include <string_view>

namespace parscope::channel {

inline constexpr pid_t this_process = -1;

// The start of /proc/PID/FILE, which then ends in a zero. It is empty if it cannot be read.
std::string_view read_process_file(pid_t process, const char* file, std::span<char> room);

// Whether the kernel's name for it begins so.
bool has_name(pid_t process, std::string_view start);

// 0 if it is hidden, as that of a PID namespace's first process is.
pid_t parent_of(pid_t process);

// Whether it was started with this variable as it is here.
bool shares_variable(pid_t process, const char* variable);

// The process that made the other end of a Unix socket. It is 0 if that is hidden, and -1 if it is another user's.
// Anyone can bind an abstract name, or connect to it.
pid_t own_peer(int socket);

// From Linux 6.9, a number for that process even if it is hidden. Before, it is 0 or the same for all.
uint64_t peers_inode(int socket);

}  // namespace parscope::channel
