// What differs between processors about a thread that ptrace has stopped. Each has its file in a folder here.
#pragma once

#include "record/symbols/thread_snapshot.hpp"

namespace parscope::symbols {

// The DWARF numbers of the registers that hold a system call's arguments.
extern const std::array<size_t, 6> call_arguments;

struct StoppedThread {
    Registers registers;
    std::optional<int64_t> call;   // the system call that it is in, or is leaving
    bool was_interrupted = false;  // that call is about to fail with EINTR
};

// Nothing, with `errno` set, if its registers cannot be read.
std::optional<StoppedThread> read_stopped(pid_t tid);

// Has the interrupted call made again, unless a signal's handler runs first: then EINTR is what the program is owed.
// `task` is the thread's folder in /proc, and `held_signal` the one that the stop holds back, or 0.
void restart_call(pid_t tid, const std::string& task, int held_signal);

}  // namespace parscope::symbols
