// The formats that hold sampled stacks: folded stacks, pprof's and Callgrind's.
#pragma once

#include "analysis/analysis.hpp"

namespace parscope::exporting {

struct SampledThread {
    table::Where where;
    std::map<analysis::PathId, analysis::PathWeight> paths;  // by their last steps
};

// What a writer needs of the analysis.
struct ProfileSource {
    const model::Run& run;
    std::string command;
    model::Range range;
    const std::deque<analysis::PathStep>& steps;
    const std::vector<model::Place>& definitions;  // by function
    std::vector<SampledThread> threads;

    // The counter whose events the weights are. If it is empty, they are nanoseconds of CPU time.
    const std::string& event() const { return run.job.sample_on; }
};

// Throws if the query's part of the run has no samples.
ProfileSource profile_source(const analysis::Query& query);

// A line for each stack, with its microseconds or events. `by` puts the node, rank or thread at the root.
std::string as_folded(const ProfileSource& source, table::By by);

// Each sample has its node, rank and thread as labels.
std::string as_pprof(const ProfileSource& source);

std::string as_callgrind(const ProfileSource& source);

}  // namespace parscope::exporting
