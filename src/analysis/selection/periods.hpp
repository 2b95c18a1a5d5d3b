// When each process was in some steps, in a region or in a function.
#pragma once

#include "analysis/analysis.hpp"
#include "analysis/selection/scope.hpp"
#include "store/model/selection.hpp"

namespace parscope::analysis {

// It holds no pointer into the run, which is loaded again once it is known which part is needed.
struct StepPeriods {
    Range usual;                                    // for processes whose own steps were not followed
    std::map<std::pair<int, int>, Range> of_ranks;  // by world and rank
    model::Selection selection;

    Range of(const Process& process) const;
};

StepPeriods periods_of_steps(const Analysis& analysis, StepChoice steps);

struct RegionPeriods {
    std::map<const Process*, std::vector<Range>> of_processes;
    std::set<const model::Series*> regions;   // those of that name
    std::vector<double> site_shares;          // for a function, as in model::Periods
    std::set<const model::Series*> blocking;  // and the blocking calls that have it on their stack
    model::Selection selection;
};

// By the log for a region, and by the samples for a function. Each period is cut to the process's `steps`.
RegionPeriods periods_of_region(const Analysis& analysis, const std::string& name, const StepPeriods& steps);

// The calls of each of a process's regions in its range, in the order of their ends. An open one ends with the range.
std::map<const model::Series*, std::vector<Range>> logged_regions(const Process& process);

}  // namespace parscope::analysis
