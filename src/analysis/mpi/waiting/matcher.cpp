#include "analysis/mpi/waiting/matcher.hpp"

#include <utility>

#include "analysis/mpi/wait_for_graph.hpp"

namespace parscope::analysis {
namespace {

using schema::PartKind;

// How far it reads ahead: a little, which stays in the cache, and further only for a side that is missing.
constexpr uint64_t min_reach = 1700;
constexpr uint64_t reach = 1U << 18;
constexpr uint64_t min_reach_a_thread = 2;
constexpr uint64_t reach_a_thread = 10;
constexpr uint64_t burst = 256;

constexpr size_t max_unmatched = 1U << 21;
constexpr size_t max_reordering = 1024;

}  // namespace

Matcher::Matcher(const Run& run, const Tracks& tracks, const TimeSlice& slice)
    : run_(run),
      tracks_(tracks),
      min_reach_(std::max(min_reach, min_reach_a_thread * tracks.size())),
      reach_(std::max(reach, reach_a_thread * tracks.size())),
      log_(tracks, slice),
      readers_(tracks.size()),
      max_in_use_(max_unmatched) {
    for (TrackId id = 0; id < tracks.size(); id++)
        readers_[id].has_gaps = !tracks[id].process->segment->range.is_all() || slice.read.from != -model::never;
    for (const format::Site& site : run.code.sites)
        is_site_buffered_.push_back(site.function.starts_with("MPI_Bsend") || site.function.starts_with("MPI_Ibsend"));
    channels_.reserve(size_t{8} * tracks.size());
    add_finalize();
}

// Every rank's entry is known, whether or not the call was logged.
void Matcher::add_finalize() {
    Collective& all = collectives_[finalize_ = collectives_.take()];
    all.members = tracks_.world.size;
    for (const std::vector<TrackId>& threads : tracks_.of_rank) {
        if (threads.empty()) continue;
        const Track& track = tracks_[threads.front()];
        if (const auto& mpi = track.process->facts.mpi)
            all.entries.push_back({(*track.shift)(mpi->finalize_entered_ns), threads.front(), 0});
    }
}

void Matcher::read(TrackId track, const format::Event& event, std::span<const format::Part> parts) {
    Reader& reader = readers_[track];
    const uint64_t first_link = links_.end();
    for (const format::Part& part : parts) {
        const bool is_cancelled = part.kind == PartKind::send_cancelled;
        const bool is_message = is_cancelled || (part.kind < PartKind::access && !is_collective(part.kind));
        Channel* const channel = is_message && part.number != 0 ? channel_for(track, part) : nullptr;
        if (is_cancelled) {
            if (channel != nullptr) cancel_message(*channel, part);
            continue;
        }
        if (part.kind == PartKind::send_done && channel != nullptr && was_done_before(*channel, track, part)) continue;
        Link& link = links_.push();
        link.part = part;
        link.joined = 0;
        if (part.number == 0 || part.kind >= PartKind::access) {
            if (part.kind == PartKind::signal)
                signals_.add(tracks_[track].rank, part, {{event.start, event.end}, track},
                             calls_.size() == 0 ? event.end : calls_[calls_.begin()].event.end);
            continue;
        }
        const uint32_t joined = !is_message          ? join_collective(track, part)
                                : channel != nullptr ? join_message(*channel, track, event, part)
                                                     : 0;
        if (part.kind != PartKind::receive) link.joined = joined;
    }
    if (event.kind == schema::EventKind::call && is_finalize(run_.code.sites[event.site])) {
        collectives_[finalize_].users++;
        links_.push({{.kind = PartKind::collective, .posted = event.start}, finalize_});
    }
    reader.has_gaps |= event.kind == schema::EventKind::skipped;
    if (calls_.holds(reader.last)) calls_[reader.last].next_on_track = calls_.end();
    if (!calls_.holds(reader.upcoming)) reader.upcoming = calls_.end();
    reader.last = calls_.end();
    Call& call = calls_.push();
    call.event = event;
    call.track = track;
    call.links = links_.end() - first_link;
    call.first_link = first_link;
    call.next_on_track = UINT64_MAX;
}

Matcher::Channel& Matcher::find_channel(Key key) { return channels_[key]; }

[[gnu::always_inline]] inline Matcher::Channel& Matcher::channel_of(Key key) {
    auto& [known, channel] = recent_channels_[(KeyHash()(key) * 0x9e3779b97f4a7c15 >> 52) % recent_channels_.size()];
    if (channel == nullptr || known.first != key.first || known.second != key.second) [[unlikely]] {
        known = key;
        channel = &find_channel(key);
    }
    return *channel;
}

[[gnu::always_inline]] inline Matcher::Channel* Matcher::channel_for(TrackId track, const format::Part& part) {
    if (part.peer < 0 || part.peer >= tracks_.world.size || tracks_.of_rank[part.peer].empty()) return nullptr;
    const bool is_send = is_sending(part.kind);
    const uint64_t from = is_send ? tracks_[track].rank : part.peer;
    const uint64_t to = is_send ? part.peer : tracks_[track].rank;
    return &channel_of(
        {part.communicator, from << 40 | to << 16 | static_cast<uint32_t>(part.tag) % schema::tag_classes});
}

// Sends that are complete at once may share a handle. Under MPI_THREAD_MULTIPLE each wait for that handle then names
// the latest of them.
bool Matcher::was_done_before(Channel& channel, TrackId track, const format::Part& part) {
    if (std::exchange(channel.last_done, part.number) == part.number) return true;
    const auto has_gaps = [&](TrackId thread) { return readers_[thread].has_gaps; };
    if (tracks_.of_rank[tracks_[track].rank].size() == 1 || part.number > channel.last_posted ||
        std::ranges::any_of(tracks_.of_rank[tracks_[track].rank], has_gaps))
        return false;
    const auto place = std::ranges::lower_bound(channel.open, std::pair(part.number, 0U));
    return place == channel.open.end() || place->first != part.number || messages_[place->second].is_send_done;
}

// The sends that were posted after it move up, and the last of them gives its number to the next.
void Matcher::cancel_message(Channel& channel, const format::Part& part) {
    const auto end = channel.open.end();
    for (auto place = std::ranges::lower_bound(channel.open, std::pair(part.number, 0U)); place != end; ++place) {
        const bool has_next = place + 1 != end && place[1].first == place->first + 1;
        const Message next = has_next ? messages_[place[1].second] : Message();
        Message& message = messages_[place->second];
        std::tie(message.sender, message.sent, message.send_completing, message.is_send_done, message.is_buffered) =
            std::tie(next.sender, next.sent, next.send_completing, next.is_send_done, next.is_buffered);
    }
}

// A receive's own link is set here, since it may end up with another message.
uint32_t Matcher::join_message(Channel& channel, TrackId track, const format::Event& event, const format::Part& part) {
    const bool is_send = is_sending(part.kind);
    if (part.kind == PartKind::send_posted) channel.last_posted = part.number;

    auto place = channel.open.end();
    if (!channel.open.empty() && place[-1].first >= part.number)
        place = place[-1].first == part.number ? place - 1
                                               : std::ranges::lower_bound(channel.open, std::pair(part.number, 0U));
    if (place == channel.open.end() || place->first != part.number) {
        place = channel.open.insert(place, {part.number, messages_.take()});
        messages_[place->second] = {.users = 1,
                                    .tag = part.tag,
                                    .may_be_sent_before = part.number < channel.first_sent,
                                    .may_be_received_before = part.number < channel.first_received};
    }
    if (is_send && part.kind != PartKind::send_done) channel.first_sent = std::min(channel.first_sent, part.number);
    if (part.kind == PartKind::receive) channel.first_received = std::min(channel.first_received, part.number);
    const uint32_t id = place->second;
    Message& message = messages_[id];
    if (message.tag != part.tag) return 0;  // two tags of one class, taken out of order
    message.users++;
    if (is_send) {
        if (message.sender == no_track) std::tie(message.sender, message.sent) = std::tie(track, part.posted);
        message.is_send_done = part.kind != PartKind::send_posted;
        message.is_buffered |= is_site_buffered_[event.site] != 0;
        if (message.is_send_done && !message.is_buffered) message.send_completing = event.start;
    } else if (part.kind == PartKind::receive) {
        message.receiver = track;
        message.posted = part.posted;
        message.completing = event.start;
        links_[links_.end() - 1].joined = id;
        keep_posting_order(channel, links_.end() - 1);
    }
    if (message.is_send_done && message.receiver != no_track) {
        channel.open.erase(place);
        messages_.release(id);
    }
    return id;
}

// Receives are numbered as they are completed, but MPI gives them messages in the order in which they were posted.
void Matcher::keep_posting_order(Channel& channel, uint64_t link) {
    std::vector<uint64_t>& order = channel.receives;
    if (!order.empty() && !links_.holds(order.back())) order.clear();
    if (order.size() == 2 * max_reordering) order.erase(order.begin(), order.begin() + max_reordering);
    order.push_back(link);
    Link& own = links_[link];
    for (size_t i = order.size() - 1; i > 0 && links_.holds(order[i - 1]); i--) {
        Link& earlier = links_[order[i - 1]];
        if (earlier.part.posted <= own.part.posted || earlier.part.tag != own.part.tag ||
            earlier.part.number + 1 != own.part.number)
            break;
        Message& first = messages_[earlier.joined];
        Message& second = messages_[own.joined];
        std::swap(first.receiver, second.receiver);
        std::swap(first.posted, second.posted);
        std::swap(first.completing, second.completing);
        std::swap(earlier.joined, own.joined);
        std::swap(earlier.part.number, own.part.number);
        std::swap(order[i - 1], order[i]);
    }
}

uint32_t Matcher::join_collective(TrackId track, const format::Part& part) {
    const auto [place, is_new] = open_collectives_.try_emplace({part.communicator, part.number});
    if (is_new) {
        Collective& made = collectives_[place->second = collectives_.take()];
        made.entries.clear();
        made.members = part.tag;
        made.left = 0;
        made.posted_bytes = 0;
        made.sorted = 0;
    }
    const uint32_t id = place->second;
    Collective& collective = collectives_[id];
    const Key own{part.communicator, uint64_t{part.number} << 32 | tracks_[track].rank};
    if (part.kind == PartKind::collective_posted) {
        posted_collectives_.insert(own);
        if (part.bytes != 0 && (collective.posted_bytes == 0 || part.bytes < collective.posted_bytes))
            collective.posted_bytes = part.bytes;
    }
    const bool was_posted = part.kind == PartKind::collective_done && posted_collectives_.erase(own) != 0;
    if (part.kind != PartKind::collective_done || is_new || (readers_[track].has_gaps && !was_posted))
        collective.entries.push_back({part.posted, track, part.peer});
    collective.users++;
    if (part.kind != PartKind::collective_posted && ++collective.left == collective.members) {
        open_collectives_.erase(place);
        collectives_.release(id);
    }
    return id;
}

Collective& Matcher::collective(const Link& link) {
    Collective& collective = collectives_[link.joined];
    std::vector<Collective::Member>& entries = collective.entries;
    if (collective.sorted == entries.size()) return collective;
    const auto fresh = entries.begin() + static_cast<ptrdiff_t>(std::exchange(collective.sorted, entries.size()));
    std::ranges::sort(fresh, entries.end(), {}, &Collective::Member::time);
    const auto moved = std::ranges::upper_bound(entries.begin(), fresh, fresh->time, {}, &Collective::Member::time);
    for (Collective::Replayed& replayed : collective.replayed)
        if (static_cast<size_t>(moved - entries.begin()) < replayed.entries) replayed.entries = 0;
    std::ranges::inplace_merge(moved, fresh, entries.end(), {}, &Collective::Member::time);
    collective.found = {};
    return collective;
}

// In a thinned log most sides never meet their other.
void Matcher::forget_unmatched() {
    const auto forget = [](auto& pool, uint32_t id) { return pool[id].users == 1 && (pool.release(id), true); };
    for (auto& [key, channel] : channels_)
        channel.open.erase_if([&](const auto& entry) { return forget(messages_, entry.second); });
    std::erase_if(open_collectives_, [&](const auto& entry) { return forget(collectives_, entry.second); });
    max_in_use_ = messages_.in_use() + collectives_.in_use() + max_unmatched;
}

bool Matcher::is_ready(const Call& call) {
    for (uint32_t i = 0; i < call.links; i++) {
        const auto& [part, joined] = link(call, i);
        if (joined == 0 || part.kind == PartKind::send_posted || part.kind == PartKind::collective_posted) continue;
        if (is_collective(part.kind) ? std::ssize(collectives_[joined].entries) < collectives_[joined].members
            : is_sending(part.kind)  ? messages_[joined].receiver == no_track
                                     : messages_[joined].sender == no_track)
            return false;
    }
    return true;
}

void Matcher::read_burst() {
    calls_.shrink();
    links_.shrink();
    for (uint64_t count = 0; count < burst && log_.track() != no_track; count++, log_.advance()) {
        const TrackLog& log = log_.of(log_.track());
        read(log_.track(), *log.event, log.parts);
    }
    if (messages_.in_use() + collectives_.in_use() > max_in_use_) forget_unmatched();
}

const Call* Matcher::next() {
    if (std::exchange(has_handed_out_, false)) {
        for (uint32_t i = 0; i < calls_[calls_.begin()].links; i++, links_.pop()) {
            const Link& done = links_[links_.begin()];
            is_collective(done.part.kind) ? collectives_.release(done.joined) : messages_.release(done.joined);
        }
        calls_.pop();
    }
    while (log_.track() != no_track &&
           (calls_.size() < min_reach_ || (calls_.size() + burst < reach_ && !is_ready(calls_[calls_.begin()]))))
        read_burst();
    if (calls_.size() == 0) return nullptr;
    const Call& call = calls_[calls_.begin()];
    readers_[call.track].upcoming = call.next_on_track;
    has_handed_out_ = true;
    return &call;
}

}  // namespace parscope::analysis
