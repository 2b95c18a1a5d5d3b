// The pass that adds up each thread's logged MPI time and waiting in each interval of the run, for the table
// `activity`. Starting and ending MPI is no time in it.
#pragma once

#include "analysis/mpi/waiting/split.hpp"
#include "analysis/mpi/waiting/tally.hpp"

namespace parscope::analysis {

class IntervalTimes {
public:
    IntervalTimes(const Splitter& splitter, std::span<const Nanoseconds> ends, std::vector<Tally>& tallies);

    void pass_over(const Call& call) {
        if (call.event.kind == schema::EventKind::call && splitter_.is_counting()) add(call, {0, 0}, 0, false);
    }

    void take(const SplitCall& call) {
        if (!call.is_counted || !call.arrival.is_known) return;
        // MPI-IO is split later, by its own spans.
        const bool is_other = splitter_.splitting[call.event.site] == Splitting::impossible &&
                              splitter_.run.code.sites[call.event.site].role != schema::Role::file;
        add(call, call.waited, call.wait, is_other);
    }

private:
    // The interval of a thread's last call, which nearly always holds its next one too.
    struct Latest {
        size_t number = 0;
        Range range{0, 0};
    };

    void add(const Call& call, Range waited, double wait, bool is_other) {
        if (starts_or_ends_mpi(splitter_.run.code.sites[call.event.site].role)) return;
        const Latest& latest = latest_[call.track];
        if (call.event.start < latest.range.from || call.event.end >= latest.range.to)
            return spread(call, waited, is_other);
        LoggedTime& logged = tallies_[call.track].intervals[latest.number];
        logged.time += static_cast<double>(call.event.busy);
        logged.wait += wait;
        if (is_other) logged.other += static_cast<double>(call.event.busy);
    }

    void spread(const Call& call, Range waited, bool is_other);

    const Splitter& splitter_;
    std::span<const Nanoseconds> ends_;
    std::vector<Tally>& tallies_;
    std::vector<Latest> latest_;
};

}  // namespace parscope::analysis
