// Nests slices that come in the order of their starts.
#pragma once

#include <deque>

#include "report/export/slices.hpp"

namespace parscope::exporting {

// What does not fit is dealt with in this order: summed calls are cut, a span moves to another lane, and a span that a
// call outlasts is cut and goes on inside that.
class Lanes {
public:
    explicit Lanes(SliceVisitor& visitor) : visitor_(visitor), lanes_(1) {}

    void add(const Slice& slice);
    void finish();

    uint64_t crowded_spans = 0;  // for which there was no lane

private:
    struct Open {
        Slice slice;
        std::vector<format::Part> parts;
    };

    // Its places are reused, and with them their room for parts.
    struct Lane {
        std::deque<Open> places;
        size_t depth = 0;

        Slice* top() { return depth == 0 ? nullptr : &places[depth - 1].slice; }
    };

    void add_rests_until(const Slice* next);
    void place(Slice slice);
    void place_in_further_lane(const Slice& slice);
    void cut(Slice& slice, Nanoseconds time);
    void open(size_t number, const Slice& slice);
    void close_top(size_t lane);
    void close_before(size_t lane, const Slice& next);

    SliceVisitor& visitor_;
    std::deque<Lane> lanes_;
    std::vector<Slice> rests_;  // of what was cut, the earliest last
};

}  // namespace parscope::exporting
