// Finds the innermost of many address ranges that holds an address.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

namespace parscope::symbols {

template <typename Value>
struct Range {
    uint64_t start = 0;
    uint64_t end = 0;
    Value value{};
};

template <typename Value>
class RangeIndex {
public:
    RangeIndex() = default;

    // Ranges may nest and overlap. Of two that start together, the one given later is the inner.
    explicit RangeIndex(std::vector<Range<Value>> ranges) : ranges_(std::move(ranges)) {
        if (!std::ranges::is_sorted(ranges_, {}, &Range<Value>::start))
            std::ranges::stable_sort(ranges_, {}, &Range<Value>::start);
        enclosing_.reserve(ranges_.size());
        for (const Range<Value>& range : ranges_)
            enclosing_.push_back(reaching(range.start, static_cast<int32_t>(enclosing_.size()) - 1));
    }

    bool empty() const { return ranges_.empty(); }

    const Range<Value>* find(uint64_t address) const {
        const int32_t found = reaching(address, last_to_start(address));
        return found < 0 ? nullptr : &ranges_[found];
    }

    // Where the gap begins in which an address lies that no range holds.
    uint64_t gap_start(uint64_t address) const {
        uint64_t start = 0;
        for (int32_t i = last_to_start(address); i >= 0; i = enclosing_[i]) start = std::max(start, ranges_[i].end);
        return start;
    }

    // The first start after `address`.
    uint64_t next_start(uint64_t address) const {
        const size_t next = last_to_start(address) + 1;
        return next < ranges_.size() ? ranges_[next].start : UINT64_MAX;
    }

private:
    int32_t last_to_start(uint64_t address) const {
        return std::ranges::upper_bound(ranges_, address, {}, &Range<Value>::start) - ranges_.begin() - 1;
    }

    int32_t reaching(uint64_t address, int32_t from) const {
        while (from >= 0 && ranges_[from].end <= address) from = enclosing_[from];
        return from;
    }

    std::vector<Range<Value>> ranges_;
    std::vector<int32_t> enclosing_;  // for each range, the last earlier one that holds its start, or -1
};

}  // namespace parscope::symbols
