// What a thread has done lately, as far as the passes have come.
#pragma once

#include "analysis/mpi/waiting/splitting.hpp"
#include "analysis/mpi/waiting/window.hpp"
#include "analysis/overview/overview.hpp"
#include "store/model/streams.hpp"

namespace parscope::analysis {

struct PastCall {
    Nanoseconds start = -model::never;
    Nanoseconds end = -model::never;
    SiteId site = 0;
    schema::EventKind kind = schema::EventKind::call;
    Nanoseconds inside = 0;  // the sum of `time_inside` up to its end
};

// A rank that is outside MPI for less than this holds nobody up.
inline constexpr Nanoseconds min_absence = 3000;

inline bool is_local(const format::Event& event, Splitting splitting) {
    return splitting == Splitting::local && event.kind == schema::EventKind::call;
}

// The time in which MPI could make progress with transfers. Calls that follow each other closely count as one.
inline Nanoseconds time_inside(const format::Event& event, Splitting splitting) {
    if (event.kind == schema::EventKind::call) return splitting == Splitting::local ? Nanoseconds(0) : event.busy;
    const Nanoseconds length = event.end - event.start;
    return (length - event.busy) / std::max<uint64_t>(event.calls, 1) < min_absence ? length : event.busy;
}

// Its calls are numbered from 1. Number 0 stands for the time before them.
class History {
public:
    explicit History(size_t capacity) : capacity_(capacity) { past_.push({}); }

    void add(const format::Event& event, Splitting splitting) {
        past_.push({event.start, event.end, event.site, event.kind, last().inside + time_inside(event, splitting)},
                   capacity_);
        if (!is_local(event, splitting))
            last_inside_ = {event.kind == schema::EventKind::call ? event.start : event.end, event.end};
        if (event.kind == schema::EventKind::skipped) skipped_until_ = event.end;
    }

    const PastCall& last() const { return past_.back(); }
    const PastCall& oldest() const { return past_[past_.begin()]; }
    const PastCall* find(uint64_t number) const { return past_.holds(number) ? &past_[number] : nullptr; }

    // The last that had ended by `time`, or else the oldest.
    uint64_t before(Nanoseconds time) const {
        return past_.last_where([&](const PastCall& past) { return past.end <= time; });
    }

    // Its last call that was not local.
    Range last_inside() const { return last_inside_; }

    // The end of its last calls that were not logged.
    Nanoseconds skipped_until() const { return skipped_until_; }

private:
    size_t capacity_;
    Window<PastCall> past_;
    Range last_inside_{-model::never, -model::never};
    Nanoseconds skipped_until_ = -model::never;
};

}  // namespace parscope::analysis
