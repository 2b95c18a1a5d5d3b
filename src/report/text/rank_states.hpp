// What each rank is doing, and any deadlock, in words.
#pragma once

#include "analysis/analysis.hpp"
#include "analysis/table/format.hpp"

namespace parscope::text {

// The chosen ones, or else all but a pool's helpers.
std::vector<analysis::RankTime> ranks_to_show(const analysis::Query& query);

// "Rank 1", "Ranks 0-3, 7" or "Workers 1-2", with the world if there are several.
std::string format_ranks(const analysis::Analysis& analysis, const std::vector<const model::Process*>& ranks);

// "MPI_Recv from rank 0, tag 99".
std::string format_call(const model::Run& run, const analysis::PendingCall& call);

// "outside MPI, last sampled in solve (heat.c:41)".
std::string format_outside(const analysis::Query& query, const model::Process& process);

// "All workers are blocked, for 3.1 s or more. Unless…", or nothing if that is not so.
std::string all_blocked_verdict(const analysis::Analysis& analysis, table::Style style);

// A line for each deadlock, or without MPI one that says that all are blocked.
std::string deadlock_lines(const analysis::Analysis& analysis, table::Style style);

struct RankPlace {
    std::string ranks;  // "Ranks 2-3"
    std::string words;  // "in MPI_Barrier, called by solve (heat.c:17), for 3.1 s"
};

// For each group of ranks that are at one place.
std::vector<RankPlace> rank_places(const analysis::Query& query);

// A line for each of those, up to `max_lines`.
std::string rank_state_lines(const analysis::Query& query, size_t max_lines);

}  // namespace parscope::text
