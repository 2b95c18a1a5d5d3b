#include "record/runtime/polls.hpp"

#include <algorithm>

namespace parscope::runtime {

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
