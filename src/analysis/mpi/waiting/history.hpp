// What each thread has done lately, as far as the replay has come.
#pragma once

#include "analysis/mpi/waiting/window.hpp"
#include "analysis/overview/overview.hpp"
#include "store/model/streams.hpp"

namespace parscope::analysis {

struct Past {
    Nanoseconds start = -model::never;
    Nanoseconds end = -model::never;
    Nanoseconds lag = 0;  // after it: how far the thread is behind where it would be on an ideal network
    SiteId site = 0;
    schema::EventKind kind = schema::EventKind::call;
};

class History {
public:
    explicit History(size_t capacity) : capacity_(capacity) { past_.push({}); }

    void add(const Past& past) {
        if (past_.size() == capacity_) past_.pop();
        past_.push(past);
        if (past.kind == schema::EventKind::skipped) skipped_until_ = past.end;
    }

    const Past& last() const { return past_[past_.end() - 1]; }
    const Past& oldest() const { return past_[past_.begin()]; }
    const Past* find(uint64_t number) const { return past_.holds(number) ? &past_[number] : nullptr; }

    // The last that had ended by `time`, or else the oldest.
    uint64_t before(Nanoseconds time) const {
        return past_.last_where([&](const Past& past) { return past.end <= time; });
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
