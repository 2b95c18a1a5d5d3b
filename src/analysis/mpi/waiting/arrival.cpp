#include "analysis/mpi/waiting/arrival.hpp"

namespace parscope::analysis {
namespace {

using schema::Loss;
using schema::PartKind;

// A small message crosses a network within this time.
constexpr Nanoseconds network_latency = 50'000;

bool is_on_one_node(const Tracks& tracks) {
    return std::ranges::all_of(tracks.all, [&](const Track& track) { return track.node == tracks[0].node; });
}

}  // namespace

Arrivals::Arrivals(const Tracks& tracks, Matcher& matcher, const std::vector<History>& histories,
                   const std::vector<Splitting>& splitting, Nanoseconds cut)
    : tracks_(tracks),
      matcher_(matcher),
      histories_(histories),
      absences_{tracks, matcher, histories, splitting},
      cut_(cut),
      has_all_ranks_(tracks.world.missing_ranks() == 0),
      max_latency_(is_on_one_node(tracks) ? min_absence : network_latency) {}

// The end of the call, after the partners that are known so far.
Range Arrivals::unexplained(const Call& call, const Link& link) const {
    return {std::max({since_, link.part.posted, arrival_.time}), call.event.end};
}

// A rank that comes during a call may have held it up, or may only happen to come while the data flows. It has held it
// if even a slow transfer would have been over by then, or if a fast one would and the call then ends promptly.
bool Arrivals::was_held(Range call, Nanoseconds until) const {
    constexpr Nanoseconds slow_latency = 100'000;
    constexpr int64_t fast_bytes_a_nanosecond = 4;
    const auto slow_transfer = Nanoseconds(std::min<uint64_t>(bytes_, model::never));  // at 1 GB/s
    const Nanoseconds before = until - call.from;
    return before > slow_latency + slow_transfer ||
           (before > max_latency_ + slow_transfer / fast_bytes_a_nanosecond && before > call.to - until);
}

bool Arrivals::needs_if_held(Range call, Partner partner, WaitKind kind, const Link& link) {
    if (!was_held(call, partner.time)) return false;
    needs(partner, kind, link);
    return true;
}

void Arrivals::count_in_range(Loss loss, const Call& call) {
    const Range& range = tracks_[call.track].range;
    if (call.event.end > range.from && call.event.end <= range.to) losses[loss]++;
}

bool Arrivals::is_thinned(Rank rank) const {
    if (rank < 0 || rank >= tracks_.world.size) return false;
    return std::ranges::any_of(tracks_.of_rank[rank], [&](TrackId track) {
        const format::Event* next = matcher_.upcoming(track);
        return histories_[track].skipped_until() != -model::never ||
               (next != nullptr && next->kind == schema::EventKind::skipped);
    });
}

// A side that is not in the log lies among its rank's skipped calls. True if none of those lie between the two times.
bool Arrivals::came_before(Rank rank, Nanoseconds time, Nanoseconds end) const {
    if (rank == before_cut) return cut_ <= time;
    return is_thinned(rank) && std::ranges::all_of(tracks_.of_rank[rank], [&](TrackId track) {
               const format::Event* next = matcher_.upcoming(track);
               return histories_[track].skipped_until() <= time && next != nullptr &&
                      (next->kind != schema::EventKind::skipped || next->start >= end);
           });
}

void Arrivals::add_receive(const Call& call, const Link& link) {
    const Message& message = matcher_.message(link);
    if (message.sender == no_track) {
        missing_.push_back(link.joined == 0 ? of_unknown_rank : link.part.peer);
        if (is_thinned(missing_.back())) return;
        if (cut_ != -model::never && message.may_be_sent_before) {
            missing_.back() = before_cut;
        } else if (link.part.kind == PartKind::receive) {
            count_in_range(Loss::unmatched_messages, call);
        }
        return;
    }
    if (message.sent > call.event.end && tracks_[message.sender].node != tracks_[call.track].node)
        losses[Loss::messages_before_sent]++;
    needs({std::min(message.sent, call.event.end), message.sender}, WaitKind::late_sender, link);
}

void Arrivals::add_send(const Call& call, const Link& link, bool also_receives) {
    const Message& message = matcher_.message(link);
    if (message.receiver == no_track) {
        const Rank peer = link.joined == 0 ? of_unknown_rank : link.part.peer;
        if (link.part.posted < cut_ && message.may_be_received_before && !is_thinned(peer)) {
            missing_.push_back(before_cut);
            return;
        }
        const bool is_over =
            tracks_.world.size > peer && peer >= 0 && tracks_.world.ranks[peer]->facts.ended_ns != model::never;
        if (!is_thinned(peer) && (peer < 0 || is_over)) count_in_range(Loss::unmatched_messages, call);
        // Its receive may have been posted at any time, since only the call that finishes one names it.
        if (!also_receives) missing_.push_back(of_unknown_rank);
        return;
    }
    if (message.posted >= call.event.end) return;
    const Partner receiver{message.posted, message.receiver};
    if (link.part.bytes >= min_held_bytes || !also_receives) {
        if (receiver.time > since_) needs(receiver, WaitKind::late_receiver, link);
    } else {
        needs_if_held(unexplained(call, link), receiver, WaitKind::late_receiver, link);
    }
}

// A large message whose receive is posted goes only when that rank is next inside MPI. Some libraries finish even a
// small send only when the receiver has emptied their buffer, which it does in any call.
void Arrivals::add_held_send(Range call, const Link& link) {
    const Message& message = matcher_.message(link);
    const bool is_received = message.receiver != no_track;
    const Partner receiver = absences_.of(link.part.peer, call, is_received ? message.completing : model::never);
    if (!is_received || link.part.bytes < min_held_bytes || message.posted >= call.to) {
        needs_if_held(call, receiver, WaitKind::late_receiver, link);
    } else if (receiver.time > call.from) {
        needs(receiver, WaitKind::late_receiver, link);
    } else if (message.completing > since_ && message.completing <= call.from) {
        needs({message.completing, message.receiver}, WaitKind::late_receiver, link);
    }
}

// A message that was posted or buffered may need its sender to come back. That can be told without its send in the log.
void Arrivals::add_held_receive(Range call, const Link& link) {
    const Message& message = matcher_.message(link);
    const bool is_logged = message.sender != no_track;
    const bool may_need_sender = link.joined != 0 && link.part.bytes >= min_held_bytes;
    if (!is_logged && !(may_need_sender && came_before(link.part.peer, call.from, call.to))) return;
    needs_if_held(call, absences_.of(link.part.peer, call, is_logged ? message.send_completing : model::never),
                  WaitKind::late_sender, link);
}

// The second round. Each part is held against the same time, so that the longest absence counts.
void Arrivals::add_holds(const Call& call) {
    const Nanoseconds known = std::max(since_, arrival_.time);
    for (uint32_t i = 0; i < call.links; i++) {
        const Link& link = matcher_.link(call, i);
        const format::Part& part = link.part;
        const Range left{std::max(known, part.posted), call.event.end};
        const bool is_send = part.kind == PartKind::send || part.kind == PartKind::send_done;
        if (!may_be_held(left) && !(is_send && part.bytes >= min_held_bytes)) continue;
        if (is_send) {
            add_held_send(left, link);
        } else if (part.kind == PartKind::receive) {
            add_held_receive(left, link);
        } else if (part.kind == PartKind::collective_done) {
            add_absent_members(call, i, left);
        } else if (part.kind == PartKind::target || part.kind == PartKind::access) {
            add_target(call, link, left);
        }
    }
}

const Arrival& Arrivals::of(const Call& call, Nanoseconds since) {
    arrival_ = {};
    partners_.clear();
    all_members_.clear();
    since_ = since;
    bytes_ = 0;
    missing_.clear();
    bool receives = false;
    bool sends = false;
    for (uint32_t i = 0; i < call.links; i++) {
        const Link& link = matcher_.link(call, i);
        const PartKind kind = link.part.kind;
        if (kind == PartKind::send_posted || kind == PartKind::collective_posted) continue;
        bytes_ += link.part.bytes;
        if (kind >= PartKind::access) {
            arrival_.names_targets |= kind == PartKind::target || kind == PartKind::awaited_signal;
            if (kind == PartKind::awaited_signal) add_signal(call, link);
            // Polls wait for a request, which began before the call.
            if (kind == PartKind::target && link.part.posted < call.event.start)
                arrival_.posted = std::min(arrival_.posted, link.part.posted);
            continue;
        }
        arrival_.posted = std::min(arrival_.posted, kind == PartKind::probe ? -model::never : link.part.posted);
        if (kind == PartKind::receive || kind == PartKind::probe) {
            receives = true;
            add_receive(call, link);
        } else if (is_collective(kind)) {
            add_collective(call, i);
        } else {
            sends = true;
        }
    }
    // Sends come last, since their rule asks for how long the call has waited anyway.
    for (uint32_t i = 0; sends && i < call.links; i++) {
        const Link& link = matcher_.link(call, i);
        if (link.part.kind == PartKind::send || link.part.kind == PartKind::send_done) add_send(call, link, receives);
    }
    if (!arrival_.finishes_something()) since_ = call.event.start;
    if (bytes_ >= min_held_bytes || call.event.end - std::max(since_, arrival_.time) > max_latency_) add_holds(call);
    if (!missing_.empty()) {
        // A missing partner does not matter if the known ones explain nine tenths of the call.
        const Nanoseconds known = std::max(since_, arrival_.time);
        const Nanoseconds end = call.event.end;
        arrival_.is_known = 10 * (end - known) < end - since_ ||
                            std::ranges::all_of(missing_, [&](Rank rank) { return came_before(rank, known, end); });
    }
    arrival_.partners = partners_;
    arrival_.all_members = all_members_;
    return arrival_;
}

}  // namespace parscope::analysis
