// The rules for one-sided calls.
#include "analysis/mpi/waiting/arrival.hpp"

namespace parscope::analysis {

// What such a rank did during the call may not be in the log.
void Arrivals::add_unlogged(Rank rank) {
    const bool is_measured = rank >= 0 && rank < tracks_.world.size && !tracks_.of_rank[rank].empty();
    if (!is_measured || is_thinned(rank)) missing_.push_back(is_measured ? rank : of_unknown_rank);
}

// An origin waits for its targets to post, and a target for its origins to complete.
void Arrivals::add_signal(const Call& call, const Link& link) {
    const format::Part& part = link.part;
    const auto signal = static_cast<schema::Signal>(part.tag);
    const bool is_target = signal == schema::Signal::complete;
    if (is_target) arrival_.posted = std::min(arrival_.posted, part.posted);
    if (part.peer == schema::no_peer) return;
    const Range whole{is_target ? since_ : call.event.start, call.event.end};
    const Rank from = part.peer == schema::any_peer ? schema::no_peer : part.peer;
    const Signals::Given* given = nullptr;
    for (const Rank to : {tracks_[call.track].rank, schema::any_peer})
        if (given == nullptr)
            given = matcher_.signals().last_in({part.communicator, signal, from, to}, whole, call.track);
    if (given != nullptr)
        needs({given->call.from, given->track}, is_target ? WaitKind::late_origin : WaitKind::late_target, link);
    if ((given == nullptr || from == schema::no_peer) && may_be_held(whole) &&
        (from != schema::no_peer || is_any_thinned))
        add_unlogged(from);
}

// A call may wait for another origin to give up its lock. Where the network cannot reach a window by itself, it also
// waits for the target to be inside MPI.
void Arrivals::add_target(const Call& call, const Link& link, Range left) {
    using schema::Signal;
    const format::Part& part = link.part;
    if (part.peer == schema::no_peer) return;
    const auto ask_about_lock = [&](Signal unlock, Rank from, Rank to) {
        if (const Signals::Given* given =
                matcher_.signals().last_in({part.communicator, unlock, from, to}, left, call.track))
            needs_if_held(left, {given->call.from, given->track}, WaitKind::lock, link);
    };
    ask_about_lock(Signal::exclusive_unlock, part.peer == schema::any_peer ? schema::no_peer : schema::any_peer,
                   part.peer);
    if (part.tag == static_cast<int32_t>(Signal::exclusive_unlock))
        for (const Rank to : {part.peer, schema::any_peer}) ask_about_lock(Signal::shared_unlock, schema::any_peer, to);

    const auto ask_about_target = [&](Rank rank) {
        if (rank == tracks_[call.track].rank) return;
        needs_if_held(left, absences_.of(rank, left), WaitKind::no_progress, link);
        add_unlogged(rank);
    };
    if (part.peer != schema::any_peer || tracks_.of_rank.size() > max_asked) return ask_about_target(part.peer);
    for (Rank rank = 0; rank < tracks_.world.size; rank++) ask_about_target(rank);
}

}  // namespace parscope::analysis
