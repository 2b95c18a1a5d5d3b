// Starts a process of parscope's own from one of the job's, which must not notice it.
#pragma once

#include "record/channel/socket_address.hpp"

namespace parscope::channel {

// Starts a program that listens there, unless another process has the name. It has a session of its own, and the caller
// gets no SIGCHLD and its `wait` sees no child.
//
// Closing a copy of a descriptor flushes its file, and may swallow a late write error. So the copies are all closed
// before this returns, and the program gets only its socket, and standard error if it `keeps_error`.
bool start_listener(SocketAddress address, const char* program, const char* const* arguments, bool keeps_error = false);

}  // namespace parscope::channel
