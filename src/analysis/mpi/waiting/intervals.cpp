#include "analysis/mpi/waiting/intervals.hpp"

namespace parscope::analysis {

IntervalTimes::IntervalTimes(const Splitter& splitter, std::span<const Nanoseconds> ends, std::vector<Tally>& tallies)
    : splitter_(splitter), ends_(ends), tallies_(tallies), latest_(tallies.size()) {
    for (Tally& tally : tallies) tally.intervals.resize(ends.size());
}

void IntervalTimes::spread(const Call& call, Range waited, bool is_other) {
    const Range whole{call.event.start, call.event.end};
    const Range asked = splitter_.tracks[call.track].range;
    if (whole.to < asked.from || whole.from > asked.to) return;
    auto& [number, range] = latest_[call.track];
    range = {0, 0};
    while (number > 0 && ends_[number - 1] > whole.from) number--;
    for (; number < ends_.size(); number++) {
        const Range interval{number == 0 ? asked.from : ends_[number - 1], ends_[number]};
        LoggedTime& logged = tallies_[call.track].intervals[number];
        logged.time += call.busy_in(whole.within(interval));
        logged.wait += call.busy_in(waited.within(interval));
        if (is_other) logged.other += call.busy_in(whole.within(interval));
        if (interval.to < whole.to) continue;
        range = interval.within(asked);
        break;
    }
}

}  // namespace parscope::analysis
