#include "analysis/mpi/waiting/arrival.hpp"

#include <utility>

namespace parscope::analysis {
namespace {

using schema::Loss;
using schema::Needs;
using schema::PartKind;

// No MPI holds back a smaller message for its receiver, unless it is told to or has run out of buffers. That shows as
// a send that takes far longer than a small one can.
constexpr uint64_t min_held_bytes = 4000;
constexpr Nanoseconds max_small_send = 100'000;

// A sender notices within this time that its receiver has taken the message.
constexpr Nanoseconds notice_time = 50'000;

// Marks for a side that is missing.
constexpr Rank of_unknown_rank = -1;
constexpr Rank before_cut = -2;

// With more, it is not worth asking of each whether it can have been late.
constexpr size_t max_missing_members = 256;

}  // namespace

Arrivals::Arrivals(const Tracks& tracks, Matcher& matcher, const std::vector<History>& histories, Nanoseconds cut)
    : tracks_(tracks),
      matcher_(matcher),
      histories_(histories),
      cut_(cut),
      has_all_ranks_(tracks.world.missing_ranks() == 0) {}

inline void Arrivals::needs(Partner partner, WaitKind kind, const Link& link) {
    partners_.push_back(partner);
    if (partner.time <= arrival_.time) return;
    arrival_.time = partner.time;
    arrival_.track = partner.track;
    arrival_.kind = kind;
    arrival_.part = &link.part;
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

// A posted receive takes its message only when its rank is next inside MPI.
Nanoseconds Arrivals::held_until(const Call& call, const Message& message) const {
    const Nanoseconds end = call.event.end;
    if (message.completing < end) return message.completing;
    const format::Event* next = matcher_.upcoming(message.receiver);
    if (next != nullptr && next->kind != schema::EventKind::skipped && next->start < end) return next->start;
    const PastCall& last = histories_[message.receiver].last();
    return last.kind != schema::EventKind::skipped && end - last.end < notice_time ? last.start : message.posted;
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
    const Nanoseconds held = std::max(message.posted, held_until(call, message));
    const bool is_large = link.part.bytes >= min_held_bytes;
    const bool is_held = is_large || (held - std::max(since_, message.posted) > max_small_send && !also_receives);
    const Nanoseconds time = is_held ? held : message.posted;
    if (time <= since_ || (!is_large && also_receives && time - std::max(since_, arrival_.time) < max_small_send))
        return;
    needs({time, message.receiver}, WaitKind::late_receiver, link);
}

// Of the first `entered`, or null.
const Collective::Member* Arrivals::last_needed(const Call& call, const format::Part& part, Collective& collective,
                                                size_t entered) const {
    const std::vector<Collective::Member>& all = collective.entries;
    Collective::Found& found = collective.found;
    if (part.needs == Needs::root) {
        const auto is_root = [&](const Collective::Member& entry) { return tracks_[entry.track].rank == part.peer; };
        if (part.peer < 0) return nullptr;
        if (std::exchange(found.root, part.peer) != part.peer)
            found.root_place = std::ranges::find_if(all, is_root) - all.begin();
        return found.root_place < entered && all[found.root_place].track != call.track ? &all[found.root_place]
                                                                                       : nullptr;
    }
    if (part.needs == Needs::lower_ranks) {
        std::vector<std::pair<Rank, uint32_t>>& last = found.last_up_to;
        if (last.empty()) {
            for (uint32_t place = 0; place < all.size(); place++) last.emplace_back(all[place].peer, place);
            std::ranges::sort(last);
            for (size_t i = 1; i < last.size(); i++) last[i].second = std::max(last[i].second, last[i - 1].second);
        }
        const auto own = std::ranges::lower_bound(last, std::pair(part.peer, 0U));
        entered = own == last.begin() ? 0 : std::min<size_t>(entered, own[-1].second + 1);
    }
    for (; entered > 0; entered--) {
        const Collective::Member& entry = all[entered - 1];
        if (entry.track != call.track && (part.needs != Needs::lower_ranks || entry.peer < part.peer)) return &entry;
    }
    return nullptr;
}

// The run does not say who is in a communicator, so they are known only of the world's.
void Arrivals::add_missing_members(const Link& link, Collective& collective) {
    const auto size = static_cast<size_t>(tracks_.world.size);
    if (collective.members != tracks_.world.size || link.joined == 0 ||
        collective.entries.size() + max_missing_members < size)
        return;
    std::optional<std::vector<Rank>>& missing = collective.found.missing;
    if (!missing) {
        missing.emplace();
        std::vector<bool> is_here(size);
        for (const Collective::Member& entry : collective.entries) is_here[tracks_[entry.track].rank] = true;
        for (Rank rank = 0; rank < tracks_.world.size; rank++)
            if (!is_here[rank]) missing->push_back(rank);
    }
    missing_.insert(missing_.end(), missing->begin(), missing->end());
}

// A rank that entered after this one had left was not waited for, whatever the operation.
void Arrivals::add_collective(const Call& call, const Link& link) {
    const Needs whom = link.part.needs;
    if (whom == Needs::nobody) return;
    Collective& collective = matcher_.collective(link);
    const std::span all(collective.entries);
    const size_t entered = std::ranges::upper_bound(all, call.event.end, {}, &Collective::Member::time) - all.begin();
    bool is_complete = link.joined != 0 && std::ssize(all) >= collective.members;
    if (whom == Needs::all) all_members_.emplace_back(&collective, entered);
    if (const Collective::Member* last = last_needed(call, link.part, collective, entered)) {
        needs({last->time, last->track}, WaitKind::collective, link);
        is_complete |= whom == Needs::root;
    }
    if (is_complete) return;
    if (cut_ != -model::never && has_all_ranks_ && !is_any_thinned && link.joined != 0) {
        missing_.push_back(before_cut);
        return;
    }
    const size_t known = missing_.size();
    if (whom == Needs::root) {
        missing_.push_back(link.part.peer);
    } else {
        add_missing_members(link, collective);
    }
    if (missing_.size() == known) missing_.push_back(of_unknown_rank);
    const bool is_by_thinning = missing_.back() < 0 ? is_any_thinned : is_thinned(missing_.back());
    if (!is_by_thinning) count_in_range(Loss::unmatched_collectives, call);
}

const Arrival& Arrivals::of(const Call& call, Nanoseconds since) {
    arrival_ = {};
    partners_.clear();
    all_members_.clear();
    since_ = since;
    missing_.clear();
    bool receives = false;
    bool sends = false;
    for (uint32_t i = 0; i < call.links; i++) {
        const Link& link = matcher_.link(call, i);
        const PartKind kind = link.part.kind;
        if (kind == PartKind::send_posted || kind == PartKind::collective_posted || kind == PartKind::access) continue;
        arrival_.posted = std::min(arrival_.posted, kind == PartKind::probe ? -model::never : link.part.posted);
        if (kind == PartKind::receive || kind == PartKind::probe) {
            receives = true;
            add_receive(call, link);
        } else if (is_collective(kind)) {
            add_collective(call, link);
        } else {
            sends = true;
        }
    }
    // Sends come last, since their rule asks for how long the call has waited anyway.
    for (uint32_t i = 0; sends && i < call.links; i++) {
        const Link& link = matcher_.link(call, i);
        if (link.part.kind == PartKind::send || link.part.kind == PartKind::send_done) add_send(call, link, receives);
    }
    if (!missing_.empty()) {
        // A missing partner does not matter if the known ones explain nine tenths of the call.
        const Nanoseconds known = std::max(since, arrival_.time);
        const Nanoseconds end = call.event.end;
        arrival_.is_known = 10 * (end - known) < end - since ||
                            std::ranges::all_of(missing_, [&](Rank rank) { return came_before(rank, known, end); });
    }
    arrival_.partners = partners_;
    arrival_.all_members = all_members_;
    return arrival_;
}

}  // namespace parscope::analysis
