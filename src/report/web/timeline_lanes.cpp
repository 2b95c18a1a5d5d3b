#include "report/web/timeline_lanes.hpp"

#include <array>

namespace parscope::web {
namespace {

constexpr size_t max_lanes = 32;

// An item goes below the innermost one that holds it, and further down if it overlaps a neighbour.
size_t lane_for(const TimelineItem& item, const std::vector<const TimelineItem*>& lasts) {
    const auto is_open = [&](size_t lane) { return lasts[lane]->end > item.start; };
    size_t lane = lasts.size();
    while (lane > Row::first_nested_lane && !(is_open(lane - 1) && lasts[lane - 1]->end >= item.end)) lane--;
    while (lane < lasts.size() && is_open(lane)) lane++;
    return lane;
}

// `outer` are the last items of the lanes above its own.
void mark_if_inner(TimelineItem& item, std::span<const TimelineItem* const> outer, Kinds& kinds) {
    const uint32_t state = kinds[item.kind].state;
    for (const TimelineItem* other : outer) {
        if (other->end < item.end || other->end <= item.start || kinds[other->kind].state != state) continue;
        item.kind = kinds.inner(item.kind);
        return;
    }
}

}  // namespace

std::vector<uint64_t> nest(Lane items, std::vector<Lane>& lanes, Kinds& kinds) {
    if (items.empty()) return {};
    std::vector<uint64_t> calls(kinds.size());
    put_in_order(items, is_earlier);
    std::vector<const TimelineItem*> lasts(Row::first_nested_lane);
    std::vector<uint8_t> places(items.size());
    std::array<size_t, max_lanes> counts{};
    for (size_t i = 0; i < items.size(); i++) {
        const size_t lane = places[i] = lane_for(items[i], lasts);
        if (lane == max_lanes) continue;
        calls[items[i].kind] += kinds[items[i].kind].form == Kind::many ? items[i].value : 1;
        if (lane > Row::first_nested_lane)
            mark_if_inner(items[i], std::span(lasts).first(lane).subspan(Row::first_nested_lane), kinds);
        if (lane == lasts.size()) lasts.emplace_back();
        lasts[lane] = &items[i];
        counts[lane]++;
    }
    lanes.resize(lasts.size());
    const size_t fullest = std::ranges::max_element(counts) - counts.begin();
    for (size_t lane = Row::first_nested_lane; lane < lanes.size(); lane++)
        if (lane != fullest) reserve_in_large_pages(lanes[lane], counts[lane]);
    size_t kept = 0;
    for (size_t i = 0; i < items.size(); i++) {
        if (places[i] != fullest) {
            if (places[i] != max_lanes) lanes[places[i]].push_back(items[i]);
        } else if (kept++ != i) {
            items[kept - 1] = items[i];
        }
    }
    items.resize(kept);
    lanes[fullest] = std::move(items);
    return calls;
}

}  // namespace parscope::web
