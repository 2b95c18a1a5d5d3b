// Goes through one world's log once. It splits each call into waiting and transfer, follows each wait to the start
// of its chain, and keeps each thread's time on an ideal network.
#pragma once

#include "analysis/waiting/tally.hpp"

namespace parscope::analysis {

struct ReplayRequest {
    const Run& run;
    const Tracks& tracks;
    const Profile* profile = nullptr;
    std::span<const Nanoseconds> interval_ends;
    const std::function<void(const SingleCall&)>* observer = nullptr;
};

// A tally for each track. It adds to `losses`.
std::vector<Tally> replay(const ReplayRequest& request, std::map<std::string, uint64_t>& losses);

}  // namespace parscope::analysis
