// Makes the steps of different trials comparable. One rank alone may show only every Nth step, and steps may grow
// longer or shorter as a run goes on.
#pragma once

#include "analysis/compare/measures.hpp"
#include "analysis/steps/steps.hpp"

namespace parscope::compare {

struct TrialSteps {
    analysis::Steps found;                // of one rank
    std::map<std::string, double> paces;  // for each call that recurs, by its stack, the seconds from turn to turn
    int cores = 1;

    bool has_any() const { return found.steady_step_s && !found.ranks.empty(); }
};

TrialSteps trial_steps_of(const analysis::Analysis& analysis, int cores);

// The steps of the surest of some runs, by which all of them are timed.
class CommonSteps {
public:
    explicit CommonSteps(const std::vector<const TrialSteps*>& runs);

    // Whether a run shows no steps where others do, or others than the surest, for all that can be told.
    bool is_foreign(const TrialSteps& run) const;

    // Nothing if no run has steps, or if it is foreign and has no recurring call in common with the surest.
    Number step_of(const TrialSteps& run) const;

private:
    const TrialSteps* surest_ = nullptr;
    int64_t reached_by_all_ = INT64_MAX;
};

}  // namespace parscope::compare
