// The pass that adds up each site's time, waiting and gain on an ideal network, by the length of its calls, and counts
// its failed polls. `estimate` scales these sums to the calls that were not logged.
#pragma once

#include "analysis/mpi/waiting/what_if.hpp"

namespace parscope::analysis {

struct SiteTotals {
    void pass_over(const Call& call) {
        const format::Event& event = call.event;
        if (event.kind != schema::EventKind::polls || !splitter.is_counting()) return;
        SiteTally& site = tallies[call.track].sites[event.site];
        site.polls += event.calls;
        site.between_polls += event.end - event.start - event.busy;
    }

    void take(const SplitCall& call) {
        if (!call.is_counted) return;
        const format::Event& event = call.event;
        const Track& track = splitter.tracks[call.track];
        SiteTally& site = tallies[call.track].sites[event.site];
        if (!call.arrival.is_known) return;
        const double time = call.busy_in(track.range.within({event.start, event.end}));
        add_bucket(site.buckets, {bucket_key(splitter.run, track, event), event.calls, time, call.wait,
                                  static_cast<double>(ideal_network.gain())});
    }

    const Splitter& splitter;
    const IdealNetwork& ideal_network;  // it must come earlier in the chain
    std::vector<Tally>& tallies;
};

}  // namespace parscope::analysis
