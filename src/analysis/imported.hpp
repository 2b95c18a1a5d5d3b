// What tables need to know of a run that was imported from another tool, beside its `coverage`.
#pragma once

#include "analysis/analysis.hpp"
#include "schema/code.hpp"

namespace parscope::analysis {

// "OTF2 by Score-P 7.1". Empty for a run that parscope measured.
std::string format_source(const Run& run);

// Whether so much of the MPI time has unknown partners that a replay of it would mislead.
bool lacks_partners(const Analysis& analysis);

// How often each function was called from each other, as gprof counts. Caller 0 is unknown.
using CallCounts = std::map<std::pair<FunctionId, FunctionId>, int64_t>;
CallCounts call_counts(const Run& run, const Process& process, uint32_t thread);

template <class Record>
bool has_series(const Run& run) {
    return std::ranges::any_of(run.processes,
                               [](const Process& process) { return !process.metrics<Record>().empty(); });
}

}  // namespace parscope::analysis
