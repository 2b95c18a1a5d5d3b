// Goes through one world's log, or a stretch of it, once. It splits each call into waiting and transfer, follows each
// wait to the start of its chain, and keeps each thread's time on an ideal network.
#pragma once

#include "analysis/mpi/waiting/tally.hpp"
#include "analysis/mpi/waiting/time_slices.hpp"

namespace parscope::analysis {

// A message, from the start of its send to the end of the call that received it.
struct Delivery {
    TrackId sender = no_track;
    TrackId receiver = no_track;
    Nanoseconds sent = 0;
    Nanoseconds received = 0;
};

struct ReplayRequest {
    const Run& run;
    const Tracks& tracks;
    const Profile* profile = nullptr;
    std::span<const Nanoseconds> interval_ends;
    std::function<void(const SingleCall&)> observer;

    // With an observer: whether it is also shown each stretch of calls that were not logged, and who is told of the
    // messages that a call received, before the observer sees that call.
    bool shows_skipped = false;
    std::function<void(const Delivery&)> deliver;

    std::optional<Stretch> stretch;  // else the whole log
    bool reads_all_samples = true;   // else only those that the profile has kept
};

// A tally for each track. It adds to `losses`.
std::vector<Tally> replay(const ReplayRequest& request, Losses& losses);

}  // namespace parscope::analysis
