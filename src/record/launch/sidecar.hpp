// Processes of parscope's own that run beside the job. Inside a launcher one of them prints the summary, since rank 0
// may be killed.
#pragma once

#include "record/channel/socket_address.hpp"
#include "record/launch/command_line.hpp"
#include "store/format/folder.hpp"

namespace parscope::launch {

// Starts a command of parscope that listens there, unless one does already.
void start_sidecar(channel::SocketAddress address, const Command& words, bool keeps_error = false);

// Starts `parscope summarise RUN PID [--quiet]`, for this process as rank 0.
void start_summariser(const format::Job& job, const format::Path& run, bool is_quiet);

// In that process: returns when rank 0 exits or has died. One that exits waits until this process has ended.
void await_first_rank(const format::Path& run, pid_t rank, bool is_quiet);

}  // namespace parscope::launch
