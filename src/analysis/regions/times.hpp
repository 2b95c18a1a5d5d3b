// What one process's regions took in the run's range: with the calls that are still open, and with an estimate for
// those that were only counted.
#pragma once

#include "analysis/regions/hierarchy.hpp"

namespace parscope::analysis {

// Nanoseconds. They are missing where the calls were too brief to tell from the clock's own cost.
struct RegionTime {
    const RegionRow* region = nullptr;
    std::optional<double> total;
    std::optional<double> self;
    std::optional<double> mpi;
    bool is_total_estimated = false;
    bool is_self_estimated = false;
    bool is_timed = true;              // every call was
    std::optional<Nanoseconds> since;  // if a call was open at the end of the range, or when the process was killed
};

// Each comes after the region around it.
std::vector<RegionTime> region_times(const Process& process, const Hierarchy& hierarchy);

}  // namespace parscope::analysis
