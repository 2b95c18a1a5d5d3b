// The stacks of a running process, taken without its noticing.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "record/python/layout.hpp"
#include "record/symbols/symbols.hpp"

namespace parscope::symbols {

struct StackFrame {
    std::string module;            // the binary's path; empty for code in no file
    uint64_t address = 0;          // as linked, and for a caller moved back into its call
    std::vector<Frame> functions;  // as from Names::at, so never empty
    uint64_t loaded_at = 0;
};

struct ThreadStack {
    pid_t tid = 0;
    std::vector<StackFrame> frames;  // innermost first
    bool whole = false;              // whether it reaches the thread's start
    std::string why_empty;           // for a thread without frames
};

struct ProcessStacks {
    std::vector<ThreadStack> threads;  // the main thread first; none if no stack could be taken
    int error = 0;                     // then an errno: EPERM where ptrace is refused, ESRCH, ENOSYS
    std::string reason;                // and the same in words
};

// Keeps what it reads of each binary, so one object should serve all of a node's ranks. For one thread at a time.
class LiveStacks {
public:
    static constexpr size_t max_depth = 256;

    LiveStacks();
    LiveStacks(const LiveStacks&) = delete;
    LiveStacks& operator=(const LiveStacks&) = delete;
    ~LiveStacks();

    // Stops one thread of another process at a time, only to copy its stack. The caller may get a SIGCHLD for each.
    // `python` is the process's interpreter, if it has one whose frames are to be shown.
    ProcessStacks of(pid_t pid, const python::Interpreter& python = {});

private:
    struct Modules;
    std::unique_ptr<Modules> modules_;
};

}  // namespace parscope::symbols
