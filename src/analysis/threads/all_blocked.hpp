// Whether a job without MPI has come to a stop. Nothing says whom its processes wait for, so it may be someone outside.
#pragma once

#include "analysis/analysis.hpp"

namespace parscope::analysis {

struct AllBlocked {
    int64_t living = 0;  // ranks, or workers
    int64_t ended = 0;
    bool are_workers = false;
    Nanoseconds age = 0;  // of the youngest of their calls
};

// At the end of the range: every process is in a call that waits for another, and no thread has worked since.
std::optional<AllBlocked> all_blocked(const Analysis& analysis);

}  // namespace parscope::analysis
