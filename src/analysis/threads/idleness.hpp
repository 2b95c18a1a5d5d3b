// Infers who waited for whom in a job without MPI. No message says so. But while some of a group are blocked and others
// are not, the first are taken to wait for the others, and for what those do meanwhile:
//
//     rank 0   ─ augment ─[ blocked in backward ······ ]─ step ─
//     rank 1   ─ augment ────────────────────[ backward ]─ step ─
//                         └─ waited for 1 ──┘
//
// Where several are at work, they share the blame equally. A pool's parent gets it only while no worker is at work.
#pragma once

#include "analysis/analysis.hpp"

namespace parscope::analysis {

// Where a process waited.
struct WaitPlace {
    FunctionId function = 0;  // 0 if it had ended, and so waited for nothing but the job's end
    model::Place caller;      // the program's own, or empty
    auto operator<=>(const WaitPlace&) const = default;
};

// What some processes did while others waited.
struct Holdup {
    std::optional<FunctionId> function;
    const char* verb = "ran";  // or "slept in", or "waited in"
};

// Times are seconds.
struct Idleness {
    std::map<const RankTime*, std::map<WaitPlace, double>> waiters;
    std::map<const RankTime*, double> causes;  // the waiting that each caused
    std::map<const RankTime*, Holdup> holdups;
    Holdup holdup;  // of all
};

struct GroupIdleness {
    Idleness for_workers;
    Idleness for_parent;
};

GroupIdleness idleness_of(const Analysis& analysis, const WorkerGroup& group);

}  // namespace parscope::analysis
