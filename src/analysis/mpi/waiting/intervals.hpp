// The pass that adds up each thread's logged MPI time and waiting in each interval of the run, for the table
// `activity`. Starting and ending MPI is no time in it.
#pragma once

#include "analysis/mpi/waiting/tally.hpp"

namespace parscope::analysis {

class IntervalTimes {
public:
    IntervalTimes(const Splitter& splitter, std::span<const Nanoseconds> ends, std::vector<Tally>& tallies)
        : splitter_(splitter), ends_(ends), tallies_(tallies), latest_(tallies.size()) {
        for (Tally& tally : tallies) tally.intervals.resize(ends.size());
    }

    void pass_over(const Call& call) {
        if (call.event.kind == schema::EventKind::call && splitter_.is_counting() && splitter_.is_in_range(call))
            add(call, {0, 0}, 0, splitter_.splitting[call.event.site] == Splitting::local);
    }

    void take(const SplitCall& call) {
        if (!call.is_counted) return;
        // MPI-IO is split later, by its own spans.
        const bool is_other =
            !call.can_be_split && splitter_.run.code.sites[call.event.site].role != schema::Role::file;
        if (is_other || call.arrival.is_known) add(call, call.waited, call.wait, is_other);
    }

private:
    // The interval of a thread's last call, which nearly always holds its next one too.
    struct Latest {
        size_t number = 0;
        Range range{0, 0};
    };

    void add(const Call& call, Range waited, double wait, bool is_other) {
        if (starts_or_ends_mpi(splitter_.run.code.sites[call.event.site].role)) return;
        const auto& [number, range] = latest_[call.track];
        if (call.event.start < range.from || call.event.end >= range.to) return spread(call, waited, is_other);
        const auto time = static_cast<double>(call.event.busy);
        tallies_[call.track].intervals[number] += {time, wait, is_other ? time : 0};
    }

    [[gnu::noinline]] void spread(const Call& call, Range waited, bool is_other) {
        const Range whole{call.event.start, call.event.end};
        const Range asked = splitter_.tracks[call.track].range;
        if (whole.to < asked.from || whole.from > asked.to) return;
        auto& [number, range] = latest_[call.track];
        range = {0, 0};
        while (number > 0 && ends_[number - 1] > whole.from) number--;
        for (; number < ends_.size(); number++) {
            const Range interval{number == 0 ? asked.from : ends_[number - 1], ends_[number]};
            const double time = call.busy_in(whole.within(interval));
            tallies_[call.track].intervals[number] +=
                {time, call.busy_in(waited.within(interval)), is_other ? time : 0};
            if (interval.to < whole.to) continue;
            range = interval.within(asked);
            break;
        }
    }

    const Splitter& splitter_;
    std::span<const Nanoseconds> ends_;
    std::vector<Tally>& tallies_;
    std::vector<Latest> latest_;
};

}  // namespace parscope::analysis
