// A rank's time outside MPI and files in which it did not compute. While the thread that stands for it is blocked and
// another of its threads is busy, the rank is not blocked: that time is divided as the busy threads' own is.
#pragma once

#include "analysis/overview/overview.hpp"

namespace parscope::analysis {

struct OffCpuTime {
    // Over the rank's span. Each has at least one entry, and begins at 0.
    std::vector<model::RunningTotal> blocked;
    std::vector<model::RunningTotal> queued;
    std::vector<model::RunningTotal> gpu_wait;

    // Parts of the blocked time.
    Nanoseconds unseen = 0;  // in no call that a probe saw
    Nanoseconds at_workers_locks = 0;

    bool is_estimated = false;
};

// Nothing for a run that did not measure it. Of `rank` it needs the span and the thread.
std::optional<OffCpuTime> off_cpu_time(const RankTime& rank);

// For how long the main thread is known to have slept, if nothing says that it has woken by the end of the range.
std::optional<Range> last_sleep(const Process& process);

bool is_in_file_call(const Process& process, uint32_t thread);

}  // namespace parscope::analysis
