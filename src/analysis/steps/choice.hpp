// Chooses, among the calls that one thread came back to, those whose turns are its steps. docs/steps.md has the rules.
#pragma once

#include "analysis/steps/steps.hpp"
#include "schema/steps.hpp"

namespace parscope::analysis {

// A call that recurs.
struct Cycle {
    const model::Row<schema::Recurring>* call = nullptr;
    std::vector<StepMark> marks;  // at the turn `done`, from 1; the last is the latest
    bool is_guess = false;

    int64_t turns() const { return marks.back().done; }
    Range range() const { return {marks.front().time, marks.back().time}; }
};

// Those that follow one another, in order. None if no loop takes enough of the rank's time.
std::vector<Cycle> choose_steps(const Run& run, const RankTime& rank, const model::Row<schema::CallTree>& tree,
                                bool has_finished);

// The innermost named function around a cycle that holds most of its time. It reads the thread's samples.
std::string function_around(const Run& run, const Process& process, const Cycle& cycle);

// Whether the samples show that the loop turns many times for each turn of the cycle.
bool hides_faster_loop(const Run& run, const Process& process, const Cycle& cycle);

}  // namespace parscope::analysis
