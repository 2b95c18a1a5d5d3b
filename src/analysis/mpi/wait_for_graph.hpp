// The calls in progress, whom each waits for, and whether they can ever end.
#pragma once

#include "analysis/mpi/rank_set.hpp"
#include "analysis/overview/overview.hpp"

namespace parscope::analysis {

// Of the calls that end MPI, only this one waits for all ranks.
inline bool is_finalize(const format::Site& site) {
    return site.role == schema::Role::shut_down && site.function == "MPI_Finalize";
}

struct PendingCall {
    const Process* process = nullptr;
    const format::Now* now = nullptr;
    Nanoseconds age = 0;
    const format::Awaited* awaited = nullptr;  // the first that is still outstanding, as far as can be told

    // Ranks of its world that have not done their part. The members of a collective call share one set.
    std::shared_ptr<const RankSet> waits_for = std::make_shared<RankSet>();
    bool needs_all = false;  // of those; else any one may be enough
};

// Ranks that each wait for the next, the last for the first, with no way out.
struct Deadlock {
    std::vector<const Process*> cycle;
    bool polls = false;  // one of them does, and so may give up
};

struct WaitForGraph {
    std::vector<PendingCall> calls;
    std::vector<Deadlock> deadlocks;  // one for each world that has one
};

WaitForGraph wait_for_graph_of(const Run& run);

}  // namespace parscope::analysis
