// The formats that hold sampled stacks: folded stacks, pprof's and Callgrind's.
#pragma once

#include "analysis/table/grouping.hpp"
#include "store/model/run.hpp"

namespace parscope::interchange {

// A line of a function, reached by way of its parent, whose number is less. Step 0 is the empty path.
struct ProfileStep {
    uint32_t parent = 0;
    model::Place place;
    bool is_inlined = false;  // into its parent
};

struct SampledPath {
    uint32_t last_step = 0;
    int64_t weight = 0;
    int64_t samples = 0;
};

struct SampledThread {
    table::Where where;
    std::vector<SampledPath> paths;
};

// What a writer needs of the analysis.
struct ProfileSource {
    const model::Run& run;
    std::string command;
    model::Range range;
    std::vector<ProfileStep> steps;
    std::vector<model::Place> definitions;  // by function
    std::vector<SampledThread> threads;

    // The counter whose events the weights are. If it is empty, they are nanoseconds of CPU time.
    const std::string& event() const { return run.job.sample_on; }
};

// A line for each stack, with its microseconds or events. `by` puts the node, rank or thread at the root.
std::string as_folded(const ProfileSource& source, table::By by);

// Each sample has its node, rank and thread as labels.
std::string as_pprof(const ProfileSource& source);

std::string as_callgrind(const ProfileSource& source);

}  // namespace parscope::interchange
