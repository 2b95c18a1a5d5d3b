// What a sweep is to try: each combination of ranks, threads and settings, and whether it fits into the allocation.
#pragma once

#include "analysis/compare/sweep.hpp"
#include "cli/commands.hpp"

namespace parscope::cli {

using Variables = std::vector<std::pair<std::string, std::string>>;

// How a trial is started. Unlike the trial itself, it may hold secrets.
struct TrialLaunch {
    Words command;
    Variables variables;
};

struct SweepPlan {
    compare::Sweep sweep;
    std::vector<TrialLaunch> launches;  // one for each trial
    int cores = 0;                      // of the allocation, or else of this machine
    bool is_allocated = false;
};

// From the options' values, as they were typed. It throws at a mistake.
SweepPlan plan_of(const Words& command, const std::optional<std::string>& ranks,
                  const std::optional<std::string>& threads, const Words& settings);

std::string format_plan(const SweepPlan& plan, size_t max_runs);

}  // namespace parscope::cli
