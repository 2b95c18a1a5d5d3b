// An event of `perf_event_open` that signals its thread. A mapping keeps it alive, so the process holds no descriptor
// that the program could close, count or run short of.
#pragma once

#include <linux/perf_event.h>

#include <cstdint>

#include "runtime/apart.hpp"

namespace parscope::sampler {

// What the kernel is to count.
struct EventCode {
    uint32_t type = 0;
    uint64_t config[3] = {};
    bool in_user_mode = true;
    bool in_kernel_mode = false;

    bool operator==(const EventCode&) const = default;
};

perf_event_attr attributes_of(const EventCode& code);

// Safe in a signal handler. All signals must be blocked.
class PerfEvent {
public:
    // For the calling thread, in user mode only, so that no system call is ever interrupted. It takes the place of any
    // earlier event. It signals at most `most_signals` times, so that it cannot fill the user's queue.
    bool open(const EventCode& code, uint64_t period, uint32_t most_signals);
    void close();

private:
    void* mapping_ = nullptr;
    runtime::ApartStack opener_stack_;
};

}  // namespace parscope::sampler
