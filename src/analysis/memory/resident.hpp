// The resident memory of several processes together.
#pragma once

#include "analysis/analysis.hpp"
#include "schema/system.hpp"

namespace parscope::analysis {

// The processes of one row, as far as the query splits them. Threads share their memory.
struct ProcessGroup {
    table::Where where;
    std::vector<const Process*> processes;  // only those whose usage was recorded
};
std::vector<ProcessGroup> process_groups(const Query& query);

// Those whose usage was recorded, which the functions below need.
std::vector<const Process*> with_usage(std::vector<const Process*> processes);

// Nodes' snapshots are due at the same times, and taken a little apart.
inline constexpr Nanoseconds snapshot_slack = 30'000'000;

// When the kernel was asked for a change.
inline constexpr auto time_of = [](const auto& change) { return change.read.value_or(change.to); };

// At the interval's end. If all have ended by then, what the last ones to run together held as they did.
std::optional<double> resident_in(std::span<const Process* const> processes, Range interval);

struct Peak {
    double bytes = 0;
    bool is_estimated = false;  // a higher one may lie between two snapshots
};

// On each node the most that they held at one time, summed over nodes.
Peak resident_peak(std::span<const Process* const> processes);

// The same, or what they hold at the range's end if that is more.
Peak highest_resident(std::span<const Process* const> processes);

double own_peak(const Process& process);

}  // namespace parscope::analysis
