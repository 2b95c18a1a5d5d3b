// Which failed polls are timed. A program may make them by the million, and reading the clock costs about as much as
// the poll. So in a tight loop only some are timed, and each stands for those up to the next. A loop with work in it
// has all its polls timed. The time between polls is never counted as theirs.
#pragma once

#include "schema/units.hpp"

namespace parscope::runtime {

// Of one site.
class PollPace {
public:
    // Whether the next one may go untimed.
    [[gnu::always_inline]] bool skips() const { return left_ > 0; }

    // Counts one that did, and returns what it is taken to have lasted.
    [[gnu::always_inline]] Ticks skip() {
        left_--;
        return estimate_;
    }

    // Learns from a timed poll that failed.
    void time(Ticks start, Ticks duration);

    bool is_tight() const { return stride_ > 1; }
    Ticks period() const { return period_; }

private:
    int32_t left_ = 0;
    int32_t skipping_ = 0;
    int32_t stride_ = 1;
    Ticks estimate_ = 0;
    Ticks carried_ = 0;  // of durations that were longer than the period
    Ticks period_ = 0;
    Ticks timed_at_ = 0;
};

// What two readings of the clock cost.
[[gnu::visibility("hidden")]] extern constinit double timer_overhead;

}  // namespace parscope::runtime
