// An event of `perf_event_open` that signals its thread. A mapping keeps it alive, so the process holds no descriptor
// that the program could close, count or run short of.
#pragma once

#include <cstddef>
#include <cstdint>

namespace parscope::sampler {

// What the kernel is to count, in user mode.
struct EventCode {
    uint32_t type = 0;
    uint64_t config[3] = {};
};

// Gives the calling thread a table of descriptors of its own, with nothing in it.
bool leave_descriptors();

// Safe in a signal handler. All signals must be blocked.
class PerfEvent {
public:
    // For the calling thread, in place of any earlier event. That one goes on if this fails.
    bool open(const EventCode& code, uint64_t period);
    void close();

private:
    void* mapping_ = nullptr;
    alignas(16) char opener_stack_[4096];
};

}  // namespace parscope::sampler
