// Finds the processes that share a job's work without MPI: a launcher's ranks, or the workers of a pool. A pool is
// known by what it does, whatever made it: children of one process that have one name and live at the same time.
#pragma once

#include "analysis/analysis.hpp"

namespace parscope::analysis {

// Sets the overview's `groups`, and its ranks' `role` and `is_counted`.
void find_worker_groups(const Run& run, Overview& overview);

// What the table `processes` calls any process. It is empty for one that has no part in the ranks.
const char* role_name(const Overview& overview, const Process& process);

// Null for a process that is no rank.
const RankTime* rank_time_of(const Overview& overview, const Process& process);

}  // namespace parscope::analysis
