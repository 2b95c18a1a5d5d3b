#include "record/runtime/spans.hpp"

#include <algorithm>
#include <utility>

#include "record/clock/floating_point.hpp"
#include "record/runtime/process.hpp"

namespace parscope::runtime {
namespace {

constexpr double share_of_budget = 0.25;
constexpr double look_period = 100 * clock::millisecond;
constexpr double first_min_length = clock::microsecond;
constexpr double max_brief = 100 * clock::microsecond;

}  // namespace

void Spans::open(channel::Lane& lane, uint16_t thread, bool has_bursts) {
    has_bursts_ = has_bursts;
    lane_ = &lane;
    thread_ = thread;
    next_look_ = min_length_ = 0;
}

bool Spans::add_regardless(RecordId series, SpanKind kind, Ticks start, Ticks end, uint64_t value) {
    if (end >= next_look_) look(end);
    return is_far_over_budget_ ? add(series, kind, start, end, value) : write(series, kind, start, end, value, 0);
}

void Spans::flush() {
    if (left_out_ != 0) count_loss(schema::Loss::brief_spans, std::exchange(left_out_, 0));
}

// Brief spans may come faster than the collector wakes. They leave the last of the ring to those that matter.
bool Spans::make_room(bool matters) {
    constexpr uint32_t usual_capacity = 1U << 12;
    constexpr uint32_t trace_capacity = 1U << 15;
    constexpr uint32_t reserved = 256;
    if (!ring_.is_prepared())
        ring_.prepare(lane_->spans, budget.events == 0 || has_bursts_ ? trace_capacity : usual_capacity);
    if (ring_.make_room(budget.events == 0 ? 0 : reserved) || (matters && ring_.has_reserved_room())) return true;
    if (matters || budget.events == 0) {
        count_loss(schema::Loss::events_dropped);
    } else {
        left_out_++;
    }
    return false;
}

void Spans::look(Ticks now) {
    clock::keeping_float_state([&] { adjust(now); });
}

void Spans::adjust(Ticks now) {
    const uint32_t logged = std::exchange(unsettled_, 0);
    const uint64_t spent = budget.spent_on_spans.fetch_add(logged, std::memory_order_relaxed) + logged;
    const double tick_ns = rough_tick_ns();
    next_look_ = now + static_cast<Ticks>(look_period / tick_ns);
    brief_ = static_cast<Ticks>(max_brief / tick_ns);
    flush();
    if (budget.events == 0) return;
    const double age = static_cast<double>(now - std::min(now, header().started)) * tick_ns / clock::second;
    const double allowance = static_cast<double>(budget.events) + budget.earned(age);
    const double used = static_cast<double>(spent) / (share_of_budget * allowance);
    is_far_over_budget_ = used > 2;
    const auto lower_bound = static_cast<Ticks>(first_min_length / tick_ns);
    // Half of it is spent freely, and the rest is kept for the long spans that are still to come.
    if (used > 0.5 && logged >= max_unsettled) {
        min_length_ = std::clamp<Ticks>(used > 1 ? 4 * min_length_ : 2 * min_length_, lower_bound, Ticks{1} << 50);
    } else if (used < 0.9 && logged == 0) {
        min_length_ = min_length_ <= lower_bound && used < 0.5
                          ? Ticks(0)
                          : std::max(min_length_ - min_length_ / 4, std::min(lower_bound, min_length_));
    }
}

}  // namespace parscope::runtime
