// A sweep's trials, and what their runs say: which is the fastest, which to use, and which are too close to tell.
#pragma once

#include "analysis/compare/trial_steps.hpp"

namespace parscope::compare {

// What a sweep keeps of one run.
struct TrialRun {
    Measures measures;  // without items
    TrialSteps steps;
    std::string program;
    std::string finding;
    bool was_cut = false;  // by --seconds
};

TrialRun trial_run_of(const std::string& name, const analysis::Analysis& analysis, bool was_cut);

// One choice of ranks, threads and settings. Its texts have their secrets masked.
struct Trial {
    std::string name;
    std::optional<int> ranks;  // these two if the sweep chooses them
    std::optional<int> threads;
    std::string settings;
    std::string line;            // to type
    std::vector<TrialRun> runs;  // those that finished, or were cut
    std::string failure;         // why a run did neither
    bool fits = true;            // into the allocation

    int planned_cores() const { return ranks.value_or(1) * threads.value_or(1); }

    // Where the sweep has not chosen, they are as measured.
    int ranks_used() const;
    int threads_used() const;
    int cores() const;

    // Such as "2 ranks × 4 threads, bal=1".
    std::string label() const;
};

struct Sweep {
    std::string command;        // with its {places}
    std::vector<Trial> trials;  // in the order of the plan
    Number seconds;
    double min_efficiency = 0.7;
};

// What trials are compared by.
enum class Yardstick : uint8_t { wall, mpi_span, step };

struct TrialScore {
    Number time;  // these two are medians of its runs
    Number step;
    Number measure;         // one of them, by the yardstick, if it can be compared
    Number spread;          // of that: the range of its runs over their median
    bool is_guess = false;  // `step` is reckoned from the others' steps
    bool is_speed_up_guess = false;
    Number speed_up;
    Number ideal_speed_up;
    Number efficiency;
};

struct Verdict {
    Yardstick yardstick = Yardstick::wall;
    std::vector<TrialScore> scores;  // one for each trial

    // Places among the trials. They are absent together, if none can be compared.
    std::optional<size_t> first;      // on the fewest cores; speed-ups are against it
    std::optional<size_t> reference;  // the fastest on as few; efficiencies are against it
    std::optional<size_t> fastest;
    std::optional<size_t> advised;  // the fastest that is efficient enough

    std::vector<size_t> rivals;      // too close to tell from the fastest
    std::vector<size_t> borderline;  // too close to the least efficiency, where that would change the advice
    std::set<size_t> undecided;      // all whose repeating could change the verdict
};

Verdict verdict_of(const Sweep& sweep);

}  // namespace parscope::compare
