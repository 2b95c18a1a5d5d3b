// Cuts a long log into time slices, each of which can be analysed by itself. The cuts depend on nothing but the
// run, so the results are the same whoever analyses which.
#pragma once

#include "analysis/mpi/waiting/tracks.hpp"
#include "analysis/work_limit.hpp"

namespace parscope::analysis {

// Its times are on the common clock.
struct TimeSlice {
    Range counted;  // the calls that end in it
    Range read;     // it begins earlier, so that partners and past waits are known
    size_t world = 0;

    bool is_last() const { return counted.to == model::never; }
};

struct Plan {
    std::vector<TimeSlice> slices;  // by world and time
    uint64_t events = 0;
    uint64_t unread_events = 0;  // about
};

// The partners of the calls in the run's range lie outside it too, mostly near.
TimeSlice whole_log_of(const Tracks& tracks);

Plan whole_plan(const Run& run);

// The whole plan if there is time for it. Else short slices from all over the run, and at worst none.
Plan plan_within(const Run& run, WorkLimit work_limit);

}  // namespace parscope::analysis
