// When a collector works. Ranks that keep in step all wait for any one that is interrupted, so all the nodes of a job
// work at the same moments: when its age by the wall clock is a multiple of a period. Each period is a tenth of a
// second times a power of two, so a node that works more often than another still does so whenever that one does.
#pragma once

#include "record/clock/clock.hpp"

namespace parscope::collector {

inline constexpr Nanoseconds min_period = 100 * clock::millisecond;

// From this age on, a collector keeps to a thousandth of a core.
inline constexpr Nanoseconds settled_age = 192 * min_period;

// The longest period that is at most `time`, or else the shortest of all.
Nanoseconds period_within(Nanoseconds time);

// A node whose clock is behind sees a negative age.
Nanoseconds next_multiple(Nanoseconds age, Nanoseconds period);

struct Periods {
    Nanoseconds look;      // the rings are drained, and readers' requests looked for
    Nanoseconds store;     // the run is brought up to date
    Nanoseconds snapshot;  // the log keeps one
};

// A snapshot costs by the process, so a job of many has fewer. `crowd` is its ranks, or the node's processes.
Periods periods_at(Nanoseconds age, int crowd);

// Whether it has reached a period's length since `before`, and so has doubled since the last such time.
bool has_doubled(Nanoseconds before, Nanoseconds age);

}  // namespace parscope::collector
