// What a time slice of the log says about the nodes' clocks: a message is sent before it arrives, and no rank leaves a
// barrier before another has entered.
#pragma once

#include "analysis/mpi/waiting/time_slices.hpp"

namespace parscope::analysis {

// Something on node `from` came before something on node `to`, which by the shifts of that round was `slack` later.
struct Bound {
    uint32_t from = 0;
    uint32_t to = 0;
    Nanoseconds time = 0;
    double slack = 0;
};

struct Bounds {
    std::vector<Bound> tightest;   // for each two nodes and piece of the shift, in that order
    std::vector<uint64_t> counts;  // of all that were seen, by node
};

void add_bounds(Bounds& bounds, const Bounds& more, const std::vector<Shift>& shifts);

// Times here are on each node's own clock, so that one reading serves every round.
class Precedences {
public:
    Precedences(const Run& run, const Tracks& tracks, const TimeSlice& slice);

    Bounds bounds(const std::vector<Shift>& shifts) const;
    size_t size() const { return flights_.size() + presences_.size(); }

private:
    struct Flight {
        uint32_t from;
        uint32_t to;
        Nanoseconds sent;
        Nanoseconds received;
    };

    // A node's ranks in one collective operation.
    struct Presence {
        uint64_t operation;
        uint32_t node;
        uint32_t members;
        Nanoseconds last_entry;
        Nanoseconds first_exit;  // never, if that belongs to another slice
    };

    std::vector<Flight> flights_;
    std::vector<Presence> presences_;  // by operation and node
};

}  // namespace parscope::analysis
