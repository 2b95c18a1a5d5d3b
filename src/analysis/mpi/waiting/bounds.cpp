#include "analysis/mpi/waiting/bounds.hpp"

#include <array>
#include <set>

#include "analysis/mpi/waiting/parallel_read.hpp"
#include "store/model/streams.hpp"

namespace parscope::analysis {
namespace {

using schema::PartKind;

uint64_t mixed(uint64_t hash, uint64_t more) {
    hash = (hash ^ hash >> 29) * 0xbf58476d1ce4e5b9 + more;
    return (hash ^ hash >> 32) * 0x9e3779b97f4a7c15;
}

// Of a message. The n-th receive of a channel ends after its n-th send began, whichever message it took.
struct Side {
    uint64_t message;
    Nanoseconds time;
    uint32_t node;
    bool is_receive;
};

enum class Order : uint8_t { none, with_data, always };

std::vector<Order> orders_of_sites(const model::Code& code) {
    std::vector<Order> orders;
    for (const format::Site& site : code.sites) {
        const std::string& name = site.function;
        const bool needs_data = name == "MPI_Allreduce" || name == "MPI_Allgather" || name == "MPI_Alltoall";
        orders.push_back(name == "MPI_Barrier" ? Order::always : needs_data ? Order::with_data : Order::none);
    }
    return orders;
}

// Clocks that are not yet aligned put a partner outside the slice.
Range with_margins(const TimeSlice& slice) {
    constexpr Nanoseconds widest = 100'000'000;
    const Range counted = slice.counted;
    const Nanoseconds margin = std::min(counted.length() / 2, widest);
    return {counted.from == -model::never ? slice.read.from : std::min(slice.read.from, counted.from - margin),
            slice.is_last() ? slice.read.to : counted.to + margin};
}

uint64_t key_of(const Bound& bound, const std::vector<Shift>& shifts) {
    return (bound.from * shifts.size() + bound.to) * Shift::pieces + shifts[0].piece_of(bound.time);
}

// Where every node talks to every other, each keeps the first node and some others as its partners.
void thin_out(std::vector<Bound>& bounds, size_t nodes) {
    constexpr size_t max_bounds = 1U << 20;
    constexpr size_t max_partners = 16;
    if (bounds.size() <= max_bounds) return;
    const auto place_of = [](const Bound& bound) {
        const auto [low, high] = std::minmax(bound.from, bound.to);
        return low == 0 ? 0 : mixed(low, high);
    };
    std::vector<std::set<uint64_t>> partners(nodes);
    for (const Bound& bound : bounds) {
        std::set<uint64_t>& own = partners[std::max(bound.from, bound.to)];
        own.insert(place_of(bound));
        if (own.size() > max_partners) own.erase(std::prev(own.end()));
    }
    std::erase_if(bounds, [&](const Bound& bound) {
        return !partners[std::max(bound.from, bound.to)].contains(place_of(bound));
    });
}

}  // namespace

void add_bounds(Bounds& bounds, const Bounds& more, const std::vector<Shift>& shifts) {
    bounds.counts.resize(shifts.size());
    for (size_t node = 0; node < more.counts.size(); node++) bounds.counts[node] += more.counts[node];
    const auto key = [&](const Bound& bound) { return key_of(bound, shifts); };
    const auto order = [&](const Bound& bound) { return std::pair(key(bound), bound.slack); };
    std::vector<Bound> all;
    std::ranges::merge(bounds.tightest, more.tightest, std::back_inserter(all), {}, order, order);
    all.erase(std::unique(all.begin(), all.end(), [&](const Bound& a, const Bound& b) { return key(a) == key(b); }),
              all.end());
    thin_out(all, shifts.size());
    bounds.tightest = std::move(all);
}

Precedences::Precedences(const Run& run, const Tracks& tracks, const TimeSlice& slice) {
    const std::vector<Order> orders = orders_of_sites(run.code);
    std::array<std::pair<std::vector<Side>, std::vector<Presence>>, max_parts> found;
    read_in_parts(tracks, [&](int number, TrackId id) {
        auto& [sides, presences] = found.at(number);
        const Track& track = tracks[id];
        const Range read = track.shift->undone(with_margins(slice));
        const auto node = static_cast<uint32_t>(track.node);
        for (model::EventStream stream(*track.process, track.process->threads.at(track.thread), read); stream.next();) {
            const format::Event& event = stream.event;
            if (event.start > read.to) break;
            if (stream.parts.empty() || event.end < read.from) continue;
            const Nanoseconds end = (*track.shift)(event.end);
            const bool is_counted = end >= slice.counted.from && end < slice.counted.to;
            for (const format::Part& part : stream.parts) {
                if (part.number == 0) continue;
                const uint64_t operation = mixed(part.communicator, part.number);
                const Order order = orders[event.site];
                if (part.kind == PartKind::collective && order >= (part.bytes > 0 ? Order::with_data : Order::always))
                    presences.push_back({operation, node, 1, part.posted, is_counted ? event.end : model::never});
                const bool is_receive = part.kind == PartKind::receive;
                if ((is_receive ? !is_counted : part.kind > PartKind::send_posted) || part.peer < 0 ||
                    part.peer >= tracks.world.size)
                    continue;
                const Process* peer = tracks.world.ranks[part.peer];
                if (peer == nullptr || peer->segment->node_number == node) continue;
                const uint64_t from = is_receive ? part.peer : track.rank;
                const uint64_t to = is_receive ? track.rank : part.peer;
                sides.push_back({mixed(mixed(operation, from << 32 | to), part.tag),
                                 is_receive ? event.end : part.posted, node, is_receive});
            }
        }
    });
    std::vector<Side> sides;
    for (auto& part : found) {
        sides.insert(sides.end(), part.first.begin(), part.first.end());
        presences_.insert(presences_.end(), part.second.begin(), part.second.end());
        part = {};
    }
    std::ranges::sort(sides, {}, [](const Side& side) { return std::pair(side.message, side.is_receive); });
    for (size_t i = 1; i < sides.size(); i++)
        if (sides[i].is_receive && !sides[i - 1].is_receive && sides[i - 1].message == sides[i].message)
            flights_.push_back({sides[i - 1].node, sides[i].node, sides[i - 1].time, sides[i].time});

    const auto key = [](const Presence& presence) { return std::pair(presence.operation, presence.node); };
    std::ranges::sort(presences_, {}, key);
    std::vector<Presence> nodes;
    for (const Presence& rank : presences_) {
        if (nodes.empty() || key(nodes.back()) != key(rank)) {
            nodes.push_back(rank);
            continue;
        }
        Presence& node = nodes.back();
        node = {node.operation, node.node, node.members + 1, std::max(node.last_entry, rank.last_entry),
                std::min(node.first_exit, rank.first_exit)};
    }
    presences_ = std::move(nodes);
}

Bounds Precedences::bounds(const std::vector<Shift>& shifts) const {
    Bounds bounds{.counts = std::vector<uint64_t>(shifts.size())};
    std::unordered_map<uint64_t, Bound> tightest;
    const auto add = [&](const Flight& flight, uint32_t count) {
        if (flight.from == flight.to || flight.received == model::never) return;
        bounds.counts[flight.from] += count;
        bounds.counts[flight.to] += count;
        const Nanoseconds later = shifts[flight.to](flight.received);
        const Bound bound{flight.from, flight.to, later, static_cast<double>(later - shifts[flight.from](flight.sent))};
        Bound& known = tightest.try_emplace(key_of(bound, shifts), bound).first->second;
        if (bound.slack < known.slack) known = bound;
    };
    for (const Flight& flight : flights_) add(flight, 1);

    // One node is held against all, and all against it and the last, which is linear in their number.
    for (auto hub = presences_.begin(), end = hub; hub != presences_.end(); hub = end) {
        end =
            std::find_if(hub, presences_.end(), [&](const Presence& each) { return each.operation != hub->operation; });
        const auto last = std::ranges::max_element(
            hub, end, {}, [&](const Presence& each) { return shifts[each.node](each.last_entry); });
        for (const Presence& each : std::span(hub, end)) {
            add({hub->node, each.node, hub->last_entry, each.first_exit}, each.members);
            add({each.node, hub->node, each.last_entry, hub->first_exit}, each.members);
            add({last->node, each.node, last->last_entry, each.first_exit}, each.members);
        }
    }
    for (const auto& [key, bound] : tightest) bounds.tightest.push_back(bound);
    std::ranges::sort(bounds.tightest, {}, [&](const Bound& bound) { return key_of(bound, shifts); });
    thin_out(bounds.tightest, shifts.size());
    return bounds;
}

}  // namespace parscope::analysis
