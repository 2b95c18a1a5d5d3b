// A streak of failed polls, of which poll_pace.hpp has only some timed.
#pragma once

#include "record/runtime/log.hpp"
#include "record/runtime/poll_pace.hpp"

namespace parscope::runtime {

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

}  // namespace parscope::runtime
