// The part of a run that the user asks about: a range of time, some steps, a region, or what these have in common.
#pragma once

#include "analysis/overview/overview.hpp"

namespace parscope::analysis {

// Ends included. Step 0 is the set-up before the first.
struct StepChoice {
    static constexpr int64_t to_the_end = INT64_MAX;

    int64_t first = 0;
    int64_t last = 0;
};

struct Scope {
    Range range;
    std::optional<StepChoice> steps;
    std::string region;  // or a function

    bool has_selection() const { return steps || !region.empty(); }
    bool is_all() const { return range.is_all() && !has_selection(); }

    // Steps are found in the whole run.
    Range range_to_load() const { return steps ? Range() : range; }
};

// The values of --ranks, --steps, and --from with --to. They throw for bad ones.
std::vector<std::pair<int, int>> ranks_in(const std::string& text);
StepChoice steps_in(const std::string& text);
Range range_between(const std::optional<std::string>& from, const std::optional<std::string>& to);

// Throws if the run ends before the range begins.
void require_start(const Run& run, Range asked);

// `loaded` is the run in the scope's `range_to_load`. What is returned holds only what the scope selects, so that every
// table and rule is about that. It throws if the run has no such part.
Run narrowed(Run loaded, const Scope& scope);

// "steps 10-20 of 200, from 1.20 s to 1.45 s". Empty for a whole run. The times are `range`, or else its own.
std::string describe_part(const Run& run, std::optional<Range> range = {});

// That as a sentence, and what is not exact there. The run has a selection.
std::string part_note(const Run& run);

}  // namespace parscope::analysis
