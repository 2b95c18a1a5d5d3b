// The rules for collective operations. A rank that entered after this one had left was not waited for, whatever the
// operation.
#include <utility>

#include "analysis/mpi/waiting/arrival.hpp"

namespace parscope::analysis {
namespace {

using schema::Needs;
using schema::PartKind;

size_t entered_by(const Collective& collective, Nanoseconds time) {
    const std::span all(collective.entries);
    return std::ranges::upper_bound(all, time, {}, &Collective::Member::time) - all.begin();
}

const Collective::Member* member_of(const Tracks& tracks, Collective& collective, Rank rank) {
    std::vector<std::pair<Rank, uint32_t>>& places = collective.found.places;
    if (places.empty()) {
        for (uint32_t place = 0; place < collective.entries.size(); place++)
            places.emplace_back(tracks[collective.entries[place].track].rank, place);
        std::ranges::sort(places);
    }
    const auto found = std::ranges::lower_bound(places, std::pair(rank, 0U));
    return found != places.end() && found->first == rank ? &collective.entries[found->second] : nullptr;
}

// How many of the links that follow an operation's are its neighbours.
uint32_t neighbours_after(const Matcher& matcher, const Call& call, uint32_t which) {
    uint32_t next = which + 1;
    while (next < call.links && matcher.link(call, next).part.kind == PartKind::neighbour) next++;
    return next - which - 1;
}

}  // namespace

// Of the first `entered`, or null.
const Collective::Member* Arrivals::last_needed(const Call& call, Needs whom, Rank peer, Collective& collective,
                                                size_t entered) const {
    const std::vector<Collective::Member>& all = collective.entries;
    Collective::Found& found = collective.found;
    if (whom == Needs::root) {
        const auto is_root = [&](const Collective::Member& entry) { return tracks_[entry.track].rank == peer; };
        if (peer < 0) return nullptr;
        if (std::exchange(found.root, peer) != peer)
            found.root_place = std::ranges::find_if(all, is_root) - all.begin();
        return found.root_place < entered && all[found.root_place].track != call.track ? &all[found.root_place]
                                                                                       : nullptr;
    }
    if (whom == Needs::lower_ranks) {
        std::vector<std::pair<Rank, uint32_t>>& last = found.last_up_to;
        if (last.empty()) {
            for (uint32_t place = 0; place < all.size(); place++) last.emplace_back(all[place].peer, place);
            std::ranges::sort(last);
            for (size_t i = 1; i < last.size(); i++) last[i].second = std::max(last[i].second, last[i - 1].second);
        }
        const auto own = std::ranges::lower_bound(last, std::pair(peer, 0U));
        entered = own == last.begin() ? 0 : std::min<size_t>(entered, own[-1].second + 1);
    }
    for (; entered > 0; entered--) {
        const Collective::Member& entry = all[entered - 1];
        if (entry.track != call.track && (whom != Needs::lower_ranks || entry.peer < peer)) return &entry;
    }
    return nullptr;
}

// The run does not say who is in a communicator, so they are known only of the world's.
void Arrivals::add_missing_members(const Link& link, Collective& collective) {
    const auto size = static_cast<size_t>(tracks_.world.size);
    if (collective.members != tracks_.world.size || link.joined == 0 || collective.entries.size() + max_asked < size)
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

// Without `rank`, any member may matter.
void Arrivals::add_missing(const Call& call, const Link& link, Collective& collective, std::optional<Rank> rank) {
    if (cut_ != -model::never && has_all_ranks_ && !is_any_thinned && link.joined != 0) {
        missing_.push_back(before_cut);
        return;
    }
    const size_t known = missing_.size();
    if (rank) {
        missing_.push_back(std::max(*rank, of_unknown_rank));
    } else {
        add_missing_members(link, collective);
    }
    if (missing_.size() == known) missing_.push_back(of_unknown_rank);
    const bool is_by_thinning = missing_.back() < 0 ? is_any_thinned : is_thinned(missing_.back());
    if (!is_by_thinning) count_in_range(schema::Loss::unmatched_collectives, call);
}

// False if the log does not name them.
bool Arrivals::add_neighbours(const Call& call, uint32_t which, Collective& collective) {
    const Link& operation = matcher_.link(call, which);
    const uint32_t count = neighbours_after(matcher_, call, which);
    for (uint32_t i = 1; i <= count; i++) {
        const Link& link = matcher_.link(call, which + i);
        const bool is_source = link.part.needs == Needs::all;
        const Collective::Member* member = member_of(tracks_, collective, link.part.peer);
        if (member == nullptr) {
            if (is_source || may_be_held(unexplained(call, operation)))
                add_missing(call, operation, collective, link.part.peer);
        } else if (member->track != call.track && member->time <= call.event.end) {
            const Partner partner{member->time, member->track};
            if (is_source || bytes_ / count >= min_held_bytes) {
                needs(partner, WaitKind::collective, link);
            } else {
                needs_if_held(unexplained(call, operation), partner, WaitKind::collective, link);
            }
        }
    }
    return count != 0;
}

// Those whose data the call does not need. One may still hold it up, as a receiver or as a link in the library's tree.
// Returns whether time is left that some other member could explain.
bool Arrivals::add_late_members(const Call& call, const Link& link, Collective& collective, size_t entered) {
    const bool is_large = std::max(link.part.bytes, collective.posted_bytes) >= min_held_bytes;
    const bool only_sends = link.part.needs == Needs::nobody;
    const bool is_root = only_sends && link.part.peer == tracks_[call.track].rank;
    if (is_large && only_sends)
        if (const Collective::Member* root = last_needed(call, Needs::root, link.part.peer, collective, entered))
            needs({root->time, root->track}, WaitKind::collective, link);
    if (const Collective::Member* last = last_needed(call, Needs::all, schema::no_peer, collective, entered)) {
        if (is_large && (is_root || collective.members == 2)) {
            needs({last->time, last->track}, WaitKind::collective, link);
        } else {
            needs_if_held(unexplained(call, link), {last->time, last->track}, WaitKind::collective, link);
        }
    }
    const Range left = unexplained(call, link);
    return is_large && only_sends ? left.length() > max_latency_ : may_be_held(left);
}

void Arrivals::add_collective(const Call& call, uint32_t which) {
    const Link& link = matcher_.link(call, which);
    const Needs whom = link.part.needs;
    if (whom == Needs::nobody && unexplained(call, link).length() <= min_absence) return;
    Collective& collective = matcher_.collective(link);
    bytes_ += collective.posted_bytes;
    if (whom == Needs::neighbours && link.joined != 0 && add_neighbours(call, which, collective)) return;
    const size_t entered = entered_by(collective, call.event.end);
    if (whom == Needs::all) all_members_.emplace_back(&collective, entered);
    const Collective::Member* last =
        whom == Needs::nobody ? nullptr : last_needed(call, whom, link.part.peer, collective, entered);
    if (last != nullptr) needs({last->time, last->track}, WaitKind::collective, link);
    const bool needs_only_some = whom != Needs::all && whom != Needs::neighbours;
    const bool others_matter = !needs_only_some || add_late_members(call, link, collective, entered);
    if (link.joined != 0 && std::ssize(collective.entries) >= collective.members) return;
    if (whom == Needs::root && last == nullptr) {
        add_missing(call, link, collective, link.part.peer);
    } else if (others_matter || whom == Needs::lower_ranks) {
        add_missing(call, link, collective, std::nullopt);
    }
}

// An operation that does not block goes on only while its members are inside MPI. To ask every member about every other
// would take quadratic time, so in a large one they share what the first few have found.
void Arrivals::add_absent_members(const Call& call, uint32_t which, Range left) {
    constexpr size_t few_members = 64;
    constexpr int max_searches = 8;
    const auto ask = [&](Rank rank, const Link& link) {
        return rank != tracks_[call.track].rank &&
               needs_if_held(left, absences_.of(rank, left), WaitKind::collective, link);
    };
    const uint32_t neighbours = neighbours_after(matcher_, call, which);
    for (uint32_t i = which + 1; i <= which + neighbours; i++)
        ask(matcher_.link(call, i).part.peer, matcher_.link(call, i));
    if (neighbours != 0) return;
    const Link& link = matcher_.link(call, which);
    Collective& collective = matcher_.collective(link);
    Collective::Found& found = collective.found;
    if (collective.entries.size() > few_members && (ask(found.absent, link) || found.searches++ >= max_searches))
        return;
    for (const Collective::Member& member : std::span(collective.entries).first(entered_by(collective, left.to)))
        if (ask(tracks_[member.track].rank, link)) found.absent = tracks_[arrival_.track].rank;
}

}  // namespace parscope::analysis
