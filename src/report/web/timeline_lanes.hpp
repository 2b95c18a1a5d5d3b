// Puts a row's items in order, each in a lane below the one that holds it.
#pragma once

#include <sys/mman.h>

#include "report/web/timeline_kinds.hpp"

namespace parscope::web {

// Most are in order already, and only the others are sorted.
template <class Thing, class Less>
void put_in_order(std::vector<Thing>& things, Less is_less) {
    std::vector<Thing> strays;
    auto end = std::is_sorted_until(things.begin(), things.end(), is_less);
    for (const Thing& thing : std::span(end, things.end())) {
        if (is_less(thing, end[-1])) {
            strays.push_back(thing);
        } else {
            *end++ = thing;
        }
    }
    std::ranges::stable_sort(strays, is_less);
    std::ranges::copy(strays, end);
    std::inplace_merge(things.begin(), end, things.end(), is_less);
}

// Much of the time for a long timeline would go into faults on small pages.
template <class Thing>
void reserve_in_large_pages(std::vector<Thing>& things, size_t count) {
    constexpr size_t large_page = 2U << 20;
    things.reserve(count);
    void* start = things.data();
    size_t bytes = count * sizeof(Thing);
    if (std::align(large_page, 8 * large_page, start, bytes) != nullptr)
        madvise(start, bytes - bytes % large_page, MADV_HUGEPAGE);
}

// Of two that start together, the outer one first.
inline constexpr auto is_earlier = [](const TimelineItem& a, const TimelineItem& b) {
    return a.start != b.start ? a.start < b.start : a.end > b.end;
};

// The fullest lane takes over the memory of `items`. Returns the number of calls of each kind.
std::vector<uint64_t> nest(Lane items, std::vector<Lane>& lanes, Kinds& kinds);

}  // namespace parscope::web
