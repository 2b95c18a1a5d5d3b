#include "record/runtime/polls.hpp"

#include <algorithm>

#include "record/clock/floating_point.hpp"

namespace parscope::runtime {

constinit double timer_overhead = 0;

namespace {

constexpr int32_t max_stride = 512;
constexpr double tight_period_in_overheads = 32;  // in a slower loop, timing every poll costs a few percent

constinit std::atomic<Ticks> known_tight_period{0};

Ticks tight_period() {
    if (const Ticks known = known_tight_period.load(std::memory_order_relaxed)) [[likely]]
        return known;
    return known_tight_period = clock::keeping_float_state(
               [] { return static_cast<Ticks>(tight_period_in_overheads * timer_overhead); });
}

}  // namespace

void PollPace::time(Ticks start, Ticks duration) {
    period_ = (start - timed_at_) / (skipping_ - left_ + 1);
    timed_at_ = start;
    const bool tight = period_ < tight_period();
    stride_ = tight ? std::min(2 * stride_, max_stride) : 1;
    // The clock's low bits vary the stride, so that it falls in with no period of the loop's or of the library's.
    left_ = skipping_ = stride_ < 8 ? 0 : stride_ / 2 + static_cast<int32_t>((start >> 5) & (stride_ - 1));
    // A timed poll includes one reading of the clock. The others cost about as much to count, which is no computation
    // of the program's either. But a timed one may have been interrupted.
    estimate_ = std::min(duration, period_);
}

void Streak::add_timed(channel::Now& now, RecordId site, Ticks start, Ticks duration, const PollPace& pace) {
    if (polls_ == 0) {
        now.polling_since = start_ = start;
        site_ = site;
    }
    polls_when_timed_ = ++polls_;
    busy_ += duration;
    timed_end_ = start + duration;
    period_ = pace.period();
    now.polled_tightly = pace.is_tight() || 2 * duration > period_ ? timed_end_ : Ticks(0);
}

Ticks Streak::close(channel::Now& now, Log& log, Ticks limit) {
    const Ticks end = std::max(timed_end_, std::min(limit, timed_end_ + (polls_ - polls_when_timed_) * period_));
    log.finish(log.keeps(end, false), schema::EventKind::polls, site_, start_, end, std::min(busy_, end - start_),
               polls_);
    polls_ = polls_when_timed_ = 0;
    busy_ = 0;
    start_ = timed_end_ = end;
    now.polling_since = now.polled_tightly = 0;
    return end;
}

}  // namespace parscope::runtime
