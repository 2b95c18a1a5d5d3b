// The time steps or iterations that a program was found to make, with no annotation. `Analysis::steps` has those of a
// run, whether it is running, finished or killed. They are numbered from 1 in the whole run, whatever its range.
#pragma once

#include "analysis/analysis.hpp"

namespace parscope::analysis {

// The moment at which a rank had done so many steps, and its time in MPI and in files until then.
struct StepMark {
    int64_t done = 0;
    Nanoseconds time = 0;
    Nanoseconds in_mpi = 0;
    Nanoseconds in_files = 0;
    bool is_exact = true;  // else it is reckoned from its neighbours
};

// One of the loops that follow one another, such as a minimisation and then dynamics.
struct StepLoop {
    int64_t first = 1;
    std::string function;  // that it was seen in
};

struct RankSteps {
    int world = 0;
    int rank = 0;
    std::vector<StepMark> marks;  // the first has done none, and the last all; not every step has one
};

struct StepRange {
    Range range;
    bool is_exact = false;  // both ends were recorded
};

struct Steps {
    // These three are of the steps that end in the run's range. Times are seconds.
    int64_t count = 0;
    std::optional<double> step_s;         // the mean
    std::optional<double> steady_step_s;  // the same without the first tenth, for comparing short trials

    int64_t skipped = 0;   // those that ended before the range
    int64_t total = 0;     // in the whole run, so far
    std::string why_none;  // a sentence, if that is 0

    // What they were found from: "MPI calls", "parallel regions", "kernels" or "writes". One rank, or a program's
    // writes, may show only every Nth step, and ranks may disagree. Then they are a guess, and two runs' steps are
    // comparable only if their `landmark`, the call that was counted, is the same.
    std::string source;
    bool is_guess = false;
    std::string landmark;

    std::vector<StepLoop> loops;
    std::vector<RankSteps> ranks;  // those that agree; a job of many follows only some. The first stands for all
};

Steps find_steps(const Analysis& analysis);

// Where a rank was after `done` steps.
StepMark mark_at(std::span<const StepMark> marks, int64_t done);

// Where it was as that step began, which is later than the end of the one before if a new loop begins.
StepMark start_of(std::span<const StepMark> marks, int64_t step);

// From the start of step `first` to the end of step `last`, or of the last there is. Nothing if `first` was not
// reached.
std::optional<StepRange> range_of_steps(const Steps& steps, int64_t first, int64_t last);

}  // namespace parscope::analysis
