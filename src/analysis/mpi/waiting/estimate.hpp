// From the logged calls to all calls: each bucket's share of waiting, times its exact time.
#pragma once

#include "analysis/mpi/waiting/tally.hpp"

namespace parscope::analysis {

struct SiteEstimate {
    TrackId track = no_track;
    SiteId site = 0;
    double wait = 0;
    double gain = 0;
    bool is_estimated = false;
    std::map<std::pair<WaitKind, LateActivity>, double> causes;  // they add up to `wait`
};

// For every site that can be split. It adds to `losses`.
std::vector<SiteEstimate> estimate(const Run& run, const Tracks& tracks, const std::vector<Tally>& tallies,
                                   const Profile& profile, const WaitForGraph& wait_for_graph,
                                   std::span<const FileSplit> file_calls, schema::LossCounts& losses);

}  // namespace parscope::analysis
