#include "record/collector/stack_table.hpp"

#include <algorithm>

#include "record/channel/hash.hpp"

namespace parscope::collector {
namespace {

uint64_t key_of_stack(StackId parent, LocationId location) { return uint64_t{parent} << 32 | location; }

}  // namespace

StackId StackTable::extend(StackId parent, LocationId location) {
    const auto [number, is_new] = numbers_.add(key_of_stack(parent, location));
    if (is_new) {
        definitions_.stack_parents.push_back(parent);
        definitions_.stack_locations.push_back(location);
    }
    return StackId(number);
}

bool StackTable::was_seen(std::span<const LocationId> frames) {
    uint64_t hash = 0;
    for (const LocationId frame : frames) hash = channel::mix(hash, frame);
    seen_.resize(size_t{1} << 16);
    const auto mark = static_cast<uint32_t>(hash >> 32);
    return std::exchange(seen_[hash % seen_.size()], mark) == mark;
}

std::optional<StackId> StackTable::admit(std::span<const LocationId> frames, Room room) {
    size_t depth = 0;
    while (depth < std::min(frames.size(), last_.size()) && last_[depth].first == frames[depth]) depth++;
    last_.resize(depth);
    const auto innermost = [&] { return last_.empty() ? StackId(0) : last_.back().second; };
    for (; depth < frames.size(); depth++) {
        const StackId known(numbers_.find(key_of_stack(innermost(), frames[depth])));
        if (known == 0) break;
        last_.emplace_back(frames[depth], known);
    }
    const size_t size = numbers_.size() + frames.size() - depth;
    if (depth < frames.size() && size > room.at_first && (size > room.later || !was_seen(frames))) return std::nullopt;
    for (const LocationId frame : frames.subspan(depth)) last_.emplace_back(frame, extend(innermost(), frame));
    return innermost();
}

// The innermost frame stays where it is, even if it is at the address of a call.
std::vector<LocationId> StackTable::folded(std::span<const LocationId> frames) {
    const std::span<const LocationId> callers = frames.first(frames.size() - 1);
    occurrences_.resize(std::max(occurrences_.size(), size_t{std::ranges::max(frames)} + 1));
    for (const LocationId frame : callers) occurrences_[frame] = occurrences_[frame] == 0 ? 1 : 2;
    const auto recurs = [&](LocationId frame) { return occurrences_[frame] > 1; };
    const auto first = std::find_if(callers.begin(), callers.end(), recurs);
    const auto end = std::find_if(callers.rbegin(), std::make_reverse_iterator(first), recurs).base();
    if (first == end) {
        for (const LocationId frame : callers) occurrences_[frame] = 0;
        return {frames.begin(), frames.end()};
    }
    std::vector<LocationId> between;
    occurrences_[*first] = 0;
    for (auto frame = first; frame != end; ++frame)
        if (std::exchange(occurrences_[*frame], 0) != 0) between.push_back(*frame);
    for (const LocationId frame : callers) occurrences_[frame] = 0;
    std::ranges::sort(between);

    std::vector<LocationId> kept(callers.begin(), first + 1);
    for (const LocationId frame : between) kept.insert(kept.end(), {gap_(), frame});
    kept.push_back(gap_());
    kept.insert(kept.end(), end, callers.end());
    kept.push_back(frames.back());
    return kept;
}

StackTable::Found StackTable::find(std::span<const LocationId> frames) {
    constexpr Room for_any{64'000, 256'000};
    constexpr Room for_folded{512'000, 700'000};
    if (const std::optional<StackId> whole = admit(frames, for_any)) return {*whole};
    const std::vector<LocationId> kept = folded(frames);
    const std::optional<StackId> found = admit(kept, for_folded);
    if (!found || !std::ranges::equal(kept, frames)) folded_samples_++;
    return found ? Found{*found} : Found{extend(0, frames.back()), false};
}

}  // namespace parscope::collector
