// The calls in progress, whom each waits for, and whether they can ever end.
#pragma once

#include "analysis/overview.hpp"

namespace parscope::analysis {

struct PendingCall {
    const Process* process = nullptr;
    const format::Now* now = nullptr;
    Nanoseconds age = 0;
    const format::Awaited* awaited = nullptr;  // the first that is still outstanding, as far as can be told
    std::vector<int> waits_for;                // ranks of its world that have not done their part
    bool needs_all = false;                    // of those; else any one may be enough
};

struct Standstill {
    std::vector<PendingCall> calls;

    // Ranks that each wait for the next, the last for the first, with no way out. One for each world that has one.
    std::vector<std::vector<const Process*>> deadlocks;
};

Standstill standstill_of(const Run& run);

}  // namespace parscope::analysis
