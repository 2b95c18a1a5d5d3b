// The cores that processes had, and how many they used.
#pragma once

#include "analysis/analysis.hpp"
#include "analysis/system/allocation.hpp"

namespace parscope::analysis {

// The counts of cores and CPUs are 0 if the run does not tell.
struct CoreUse {
    int cores = 0;    // on which they might run
    int cpus = 0;     // the hardware threads among those
    int threads = 0;  // at work at one time. One that mostly sleeps, as MPI's own do, is not
    double used = 0;  // CPUs that they kept busy on average
};

// Of some processes on any nodes, by their bindings.
CoreUse core_use(const Analysis& analysis, const std::vector<const Process*>& processes);

// The same for all the ranks on `nodes` of the job's nodes, whose cores are the scheduler's where that tells them.
CoreUse allocated_use(const Analysis& analysis, const std::vector<const Process*>& processes,
                      const Allocation& allocation, int nodes);

// By node.
std::map<size_t, std::vector<const Process*>> on_nodes(std::span<const Process* const> processes);

// The layout that gives each thread at work a core.
Layout layout_of(const Analysis& analysis);

}  // namespace parscope::analysis
