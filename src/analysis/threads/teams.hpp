// What a process's threads did in parallel regions, within the run's range. Times are seconds.
#pragma once

#include "analysis/overview/overview.hpp"

namespace parscope::analysis {

// One thread in one region, with teams of one size.
struct TeamPart {
    LocationId location = 0;  // 0, with no threads, for the tasks outside all regions
    uint32_t thread = 0;
    int threads = 0;
    int at_once = 0;  // the most threads that were in any region when it opened this one
    bool is_nested = false;
    bool is_within = false;       // the location is that of the region around it
    bool is_outside_mpi = false;  // before MPI_Init or after MPI_Finalize

    double calls = 0;  // these two are of the regions that it opened
    double time = 0;
    double joins = 0;
    double tasks = 0;
    double busy = 0;
    double nested = 0;  // in regions that it opened within this one, which is not in `busy`
    double in_mpi = 0;  // of `busy`
    double idle = 0;
    double at_locks = 0;  // of `idle`
    bool is_estimated = false;
};

std::vector<TeamPart> team_parts(const Process& process);

// How a rank used its threads, within its span.
struct ThreadUse {
    int threads = 1;
    double useful = 0;  // neither in MPI, off the CPU nor idle, summed over threads
    double max_useful = 0;
    uint32_t leader = 0;  // the thread that opens regions
    double serial = 0;    // its computation outside them, with its time queued
    double in_regions = 0;
};

// Of the time in which a rank had work, the share in which it had a CPU.
double unqueued_share(const RankTime& rank);

ThreadUse thread_use(const Run& run, const RankTime& rank);

struct RegionName {
    std::string whole;  // solve (solver.f90:120)
    std::string function;
    std::string file;
    uint32_t line = 0;
};

RegionName region_name(const Run& run, const TeamPart& part);

}  // namespace parscope::analysis
