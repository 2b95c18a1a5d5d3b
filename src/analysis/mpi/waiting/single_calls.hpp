// The pass that shows each logged call by itself, for the table `events` and the timeline.
#pragma once

#include "analysis/mpi/waiting/path_edges.hpp"

namespace parscope::analysis {

// A message that a call received.
struct Delivery {
    TrackId sender = no_track;
    Nanoseconds sent = 0;  // when its send began
};

// One logged call, a streak of failed polls, or some calls that were not logged.
struct SingleCall {
    TrackId track = no_track;
    format::Event event;
    std::optional<Nanoseconds> waited_until;  // nothing if its partners were not logged
    Rank peer = schema::no_peer;              // the last to come, or else the first named
    std::optional<int32_t> tag;
    std::optional<uint64_t> bytes;
    std::span<const Delivery> deliveries;
};

// Visits those in the range of the report, and returns the edges of their waits.
PathEdges for_each_call(const Run& run, const Tracks& tracks, const TimeSlice& slice,
                        const std::function<void(const SingleCall&)>& visit);

}  // namespace parscope::analysis
