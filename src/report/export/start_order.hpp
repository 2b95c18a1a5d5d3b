// Puts slices that come by their ends into the order of their starts, in bounded memory.
//
// It reads them twice, in batches. A slice that starts before one of an earlier batch is a straggler, such as a region
// around the whole run. There are few, so the first pass keeps them all, and the second merges them in.
#pragma once

#include <deque>

#include "report/export/slices.hpp"

namespace parscope::exporting {

struct SliceBatch {
    std::vector<Slice> slices;
    std::vector<format::Part> parts;  // that they refer to
};

// It fills an empty batch, and returns false when there are no more.
using ReadBatch = std::function<bool(SliceBatch&)>;

// Of two that start together, the outer one first.
inline bool starts_first(const Slice& a, const Slice& b) {
    return a.start != b.start ? a.start < b.start : a.end != b.end ? a.end > b.end : a.kind < b.kind;
}

class StartOrder {
public:
    // The two must give the same batches. `more` may be in any order.
    StartOrder(const ReadBatch& first_pass, ReadBatch second_pass, std::vector<Slice> more);

    // Null at the end. It lasts until `pop`.
    const Slice* front() const { return front_; }
    void pop();

private:
    void find_front();

    ReadBatch read_;
    std::vector<Slice> stragglers_;
    std::deque<std::vector<format::Part>> stragglers_parts_;
    size_t next_straggler_ = 0;
    SliceBatch batch_;
    size_t next_in_batch_ = 0;
    Nanoseconds latest_start_ = -1;
    const Slice* front_ = nullptr;
};

}  // namespace parscope::exporting
