// What a thread has done lately, as far as the passes have come.
#pragma once

#include "analysis/mpi/waiting/window.hpp"
#include "analysis/overview/overview.hpp"
#include "store/model/streams.hpp"

namespace parscope::analysis {

struct PastCall {
    Nanoseconds start = -model::never;
    Nanoseconds end = -model::never;
    SiteId site = 0;
    schema::EventKind kind = schema::EventKind::call;
};

// Its calls are numbered from 1. Number 0 stands for the time before them.
class History {
public:
    explicit History(size_t capacity) : capacity_(capacity) { past_.push({}); }

    void add(const format::Event& event) {
        past_.push({event.start, event.end, event.site, event.kind}, capacity_);
        if (event.kind == schema::EventKind::skipped) skipped_until_ = event.end;
    }

    const PastCall& last() const { return past_.back(); }
    const PastCall& oldest() const { return past_[past_.begin()]; }
    const PastCall* find(uint64_t number) const { return past_.holds(number) ? &past_[number] : nullptr; }

    // The last that had ended by `time`, or else the oldest.
    uint64_t before(Nanoseconds time) const {
        return past_.last_where([&](const PastCall& past) { return past.end <= time; });
    }

    // The end of its last calls that were not logged.
    Nanoseconds skipped_until() const { return skipped_until_; }

private:
    size_t capacity_;
    Window<PastCall> past_;
    Nanoseconds skipped_until_ = -model::never;
};

}  // namespace parscope::analysis
