// Failed polls, which a program may make by the million. Reading the clock costs about as much as the poll, so in a
// tight loop only some are timed, and each stands for those up to the next. A loop with work in it has all its
// polls timed. The time between polls is never counted as theirs.
#pragma once

#include "record/runtime/log.hpp"

namespace parscope::runtime {

// Which polls of one site are timed.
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
    Ticks period_ = 0;
    Ticks timed_at_ = 0;
};

// A thread's failed polls since its last other call, which make one event.
class Streak {
public:
    bool is_open() const { return polls_ != 0; }

    [[gnu::always_inline]] void add_untimed(Ticks estimate) {
        polls_++;
        busy_ += estimate;
    }

    void add_timed(channel::Now& now, RecordId site, Ticks start, Ticks duration, const PollPace& pace);

    // Logs it and returns its end. `limit` is when the next call began.
    Ticks close(channel::Now& now, Log& log, Ticks limit);

private:
    uint64_t polls_ = 0;
    Ticks busy_ = 0;
    Ticks start_ = 0;
    Ticks timed_end_ = 0;
    uint64_t polls_when_timed_ = 0;
    Ticks period_ = 0;
    RecordId site_ = 0;
};

// What two readings of the clock cost.
[[gnu::visibility("hidden")]] extern constinit double timer_overhead;

}  // namespace parscope::runtime
