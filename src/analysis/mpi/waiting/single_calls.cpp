#include "analysis/mpi/waiting/single_calls.hpp"

namespace parscope::analysis {
namespace {

struct SingleCalls {
    void pass_over(const Call& call) {
        const format::Event& event = call.event;
        if (event.kind != schema::EventKind::polls) show(call, {.is_known = event.kind == schema::EventKind::call});
    }

    void take(const SplitCall& call) { show(call, call.arrival); }

    void show(const Call& call, const Arrival& arrival) {
        const format::Event& event = call.event;
        if (!splitter.is_counting() || !splitter.is_in_range(call)) return;
        const Matcher& matcher = splitter.matcher();
        SingleCall single{call.track, event};
        // The log has a collective MPI-IO call's partners, but not its bytes.
        const bool is_file_call = splitter.run.code.sites[event.site].role == schema::Role::file;
        const bool is_split = splitter.splitting[event.site] != Splitting::impossible;
        if (arrival.is_known && (is_split || (is_file_call && call.links != 0)))
            single.waited_until = std::clamp(arrival.time, event.start, event.end);
        const format::Part* named = arrival.part;
        if (named == nullptr && call.links != 0) named = &matcher.link(call, 0).part;
        if (named != nullptr && only_names_partner(named->kind)) {
            single.peer = arrival.time > event.start ? splitter.tracks[arrival.track].rank : named->peer;
        } else if (named != nullptr && !is_collective(named->kind)) {
            single.peer = named->peer;
            if (named->tag >= 0) single.tag = named->tag;
        } else if (arrival.time > event.start) {
            single.peer = splitter.tracks[arrival.track].rank;
        }
        deliveries.clear();
        for (uint32_t i = 0; i < call.links && !is_file_call; i++) {
            const Link& link = matcher.link(call, i);
            if (only_names_partner(link.part.kind)) continue;
            single.bytes = single.bytes.value_or(0) + link.part.bytes;
            if (link.part.kind != schema::PartKind::receive) continue;
            if (const Message& message = matcher.message(link); message.sender != no_track)
                deliveries.push_back({message.sender, message.sent});
        }
        single.deliveries = deliveries;
        visit(single);
    }

    const Splitter& splitter;
    const std::function<void(const SingleCall&)>& visit;
    std::vector<Delivery> deliveries;
};

}  // namespace

PathEdges for_each_call(const Run& run, const Tracks& tracks, const TimeSlice& slice,
                        const std::function<void(const SingleCall&)>& visit) {
    Splitter splitter(run, tracks, slice);
    PathEdges edges(tracks.size());
    SingleCalls calls{splitter, visit};
    splitter.feed(edges, calls);
    return edges;
}

}  // namespace parscope::analysis
