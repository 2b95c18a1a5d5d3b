// What a run that was narrowed to some steps or to a region knows about that. analysis/selection/ narrows it.
#pragma once

#include <set>

#include "schema/probes.hpp"
#include "store/format/events.hpp"
#include "store/model/run.hpp"

namespace parscope::analysis {
struct Steps;
}

namespace parscope::model {

// Ranges of time, in order and apart from each other.
class Periods {
public:
    // In any order, and they may overlap.
    explicit Periods(std::vector<Range> ranges = {});

    const std::vector<Range>& all() const { return all_; }
    Range around() const { return all_.empty() ? no_range : Range{all_.front().from, all_.back().to}; }

    bool has(Nanoseconds time) const { return time_in({time, time + 1}) > 0; }
    bool touches(Range range) const { return time_in({range.from, std::max(range.to, range.from + 1)}) > 0; }
    Nanoseconds time_in(Range range) const { return std::max<Nanoseconds>(until(range.to) - until(range.from), 0); }

    // Periods that come from samples are too coarse to tell whether a call is in them, so its site decides.
    bool touches(const format::Event& call) const;

    // For those, the share of each site's calls that is selected. Else it is empty.
    std::vector<double> site_shares;

private:
    Nanoseconds until(Nanoseconds time) const;

    std::vector<Range> all_;
    std::vector<Nanoseconds> earlier_;  // the lengths of those before each
};

struct Selection {
    std::string title;   // such as "steps 10-20 of 200"
    std::string caveat;  // what is not exact in it
    int64_t steps = 0;   // how many it has, if whole ones were selected
    int64_t earlier_steps = 0;
    std::shared_ptr<const analysis::Steps> all_steps;  // of the whole run, if some were selected
    Nanoseconds length = 0;                            // of the time in which any rank is in it

    bool is_set_up = false;          // then all ranks begin with the job. Else each has its own time in it
    bool is_region = false;          // then a rank may have many periods
    bool are_periods_exact = false;  // else they come from samples, or lie between the steps that were timed

    std::set<schema::Probe> estimated;      // of the probes with a log, those whose calls it lacks some of
    std::set<std::string> estimated_calls;  // the MPI functions of which it does

    bool is_exact(schema::Probe probe) const { return !estimated.contains(probe); }
};

}  // namespace parscope::model
