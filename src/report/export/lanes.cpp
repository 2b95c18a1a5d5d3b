#include "report/export/lanes.hpp"

#include "report/export/start_order.hpp"

namespace parscope::exporting {

void Lanes::open(size_t number, const Slice& slice) {
    Lane& lane = lanes_[number];
    if (lane.depth == lane.places.size()) lane.places.emplace_back();
    Open& place = lane.places[lane.depth++];
    place.parts.assign(slice.parts.begin(), slice.parts.end());
    place.slice = slice;
    place.slice.parts = place.parts;
    visitor_.begin(number, place.slice);
}

void Lanes::close_top(size_t lane) {
    visitor_.end(lane, *lanes_[lane].top());
    lanes_[lane].depth--;
}

// A posting belongs to a call of no length that starts with it.
void Lanes::close_before(size_t lane, const Slice& next) {
    while (const Slice* top = lanes_[lane].top()) {
        if (top->end > next.start || (next.kind == Slice::posting && top->start == next.start)) break;
        close_top(lane);
    }
}

// Summed calls are taken to be spread evenly.
void Lanes::cut(Slice& slice, Nanoseconds time) {
    Slice rest = slice;
    const double share = static_cast<double>(time - slice.start) / static_cast<double>(slice.end - slice.start);
    slice.end = rest.start = time;
    if (slice.is_summed()) {
        slice.busy = static_cast<Nanoseconds>(share * static_cast<double>(slice.busy));
        slice.value = static_cast<uint64_t>(share * static_cast<double>(slice.value));
        rest.busy -= slice.busy;
        rest.value -= slice.value;
    } else {
        rest.value = 0;
    }
    rests_.insert(std::ranges::find_if(rests_, [&](const Slice& other) { return starts_first(other, rest); }), rest);
}

void Lanes::place_in_further_lane(const Slice& slice) {
    constexpr size_t max_lanes = 64;
    for (size_t lane = 1; lane < max_lanes; lane++) {
        if (lane == lanes_.size()) lanes_.emplace_back();
        close_before(lane, slice);
        if (const Slice* top = lanes_[lane].top(); top == nullptr || top->end >= slice.end) return open(lane, slice);
    }
    crowded_spans++;
}

void Lanes::place(Slice slice) {
    close_before(0, slice);
    if (slice.kind == Slice::posting) return visitor_.post_receive(slice.start, slice.value);
    for (Slice* top = lanes_[0].top(); top != nullptr && top->end < slice.end; top = lanes_[0].top()) {
        if (slice.is_summed()) {
            cut(slice, top->end);
        } else if (top->is_summed() || (top->kind == Slice::span && slice.kind == Slice::call)) {
            cut(*top, slice.start);
            close_top(0);
        } else if (slice.kind == Slice::span) {
            return place_in_further_lane(slice);
        } else {
            slice.end = top->end;  // only a damaged run has calls that overlap
        }
    }
    open(0, slice);
}

void Lanes::add_rests_until(const Slice* next) {
    while (!rests_.empty() && (next == nullptr || starts_first(rests_.back(), *next))) {
        const Slice rest = rests_.back();
        rests_.pop_back();
        place(rest);
    }
}

void Lanes::add(const Slice& slice) {
    add_rests_until(&slice);
    place(slice);
}

void Lanes::finish() {
    add_rests_until(nullptr);
    for (size_t lane = 0; lane < lanes_.size(); lane++)
        while (lanes_[lane].top() != nullptr) close_top(lane);
}

}  // namespace parscope::exporting
