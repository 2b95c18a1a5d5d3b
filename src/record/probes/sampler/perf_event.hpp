// An event of `perf_event_open` that signals its thread. The process holds no descriptor that the program could close,
// count or run short of: a mapping keeps the event alive, or where there are other threads, the collector does.
#pragma once

#include "record/channel/perf_event.hpp"

namespace parscope::sampler {

using channel::EventCode;

// Safe in a signal handler. All signals must be blocked.
class PerfEvent {
public:
    // For the calling thread. It takes the place of any earlier event, even if it fails.
    bool open(const EventCode& code, uint64_t period, uint32_t max_signals);
    void close();

    // The collector did not answer when it was to close one.
    bool may_linger() const { return is_with_collector_ && !is_open_; }

private:
    void unmap();

    void* mapping_ = nullptr;
    bool is_with_collector_ = false;
    bool is_open_ = false;
};

}  // namespace parscope::sampler
