// What each thread has done lately, as far as the replay has come.
#pragma once

#include "analysis/waiting/matcher.hpp"

namespace parscope::analysis {

struct Past {
    Nanoseconds start = -model::never;
    Nanoseconds waited_until = -model::never;
    Nanoseconds end = -model::never;
    Nanoseconds lag = 0;  // after it: how far the thread is behind where it would be on an ideal network
    model::SiteId site = 0;
    TrackId waited_for = no_track;
    format::EventKind kind = format::EventKind::call;
};

class History {
public:
    explicit History(size_t capacity) : capacity_(capacity) { past_.push({}); }

    uint64_t add(const Past& past) {
        if (past_.size() == capacity_) past_.pop();
        past_.push(past);
        if (past.kind == format::EventKind::skipped) skipped_until_ = past.end;
        return past_.end() - 1;
    }

    const Past& last() const { return past_[past_.end() - 1]; }
    const Past& oldest() const { return past_[past_.begin()]; }
    Past* find(uint64_t number) { return past_.holds(number) ? &past_[number] : nullptr; }
    const Past* find(uint64_t number) const { return past_.holds(number) ? &past_[number] : nullptr; }

    // The last that had ended by `time`, or else the oldest. It is seldom far back.
    uint64_t before(Nanoseconds time) const {
        uint64_t high = past_.end();
        uint64_t low = high - 1;
        for (uint64_t step = 1; low != past_.begin() && past_[low].end > time; step *= 2) {
            high = low;
            low -= std::min(step, low - past_.begin());
        }
        while (high - low > 1) {
            const uint64_t middle = low + (high - low) / 2;
            (past_[middle].end > time ? high : low) = middle;
        }
        return low;
    }

    Nanoseconds ideal(Nanoseconds time) const { return time - past_[before(time)].lag; }

    // The end of its last calls that were not logged.
    Nanoseconds skipped_until() const { return skipped_until_; }

private:
    size_t capacity_;
    Window<Past> past_;
    Nanoseconds skipped_until_ = -model::never;
};

}  // namespace parscope::analysis
