// What the ranks' time divides into. The bars, `top`, `compare` and the pages all show this one division.
#pragma once

#include <array>

#include "analysis/analysis.hpp"

namespace parscope::analysis {

struct TimeKind {
    // Places in `time_kinds`, and so among the rows that the table `breakdown` has for a job, a node or a rank. A
    // run that did not measure the last three has no rows for them.
    enum : size_t { compute, wait, transfer, io, other_mpi, blocked, queued, gpu_wait };

    const char* kind;
    const char* name;
};

inline constexpr std::array<TimeKind, 8> time_kinds = {{{"compute", "compute"},
                                                        {"wait", "waiting"},
                                                        {"transfer", "transfer"},
                                                        {"io", "file I/O"},
                                                        {"other_mpi", "other MPI"},
                                                        {"blocked", "blocked"},
                                                        {"queued", "queued"},
                                                        {"gpu_wait", "GPU wait"}}};

// A rank's seconds in MPI.
struct MpiSplit {
    double wait = 0;
    double transfer = 0;
    double other = 0;  // in local calls, and those whose waiting cannot be told from their transfer
    double scale = 0;  // from the counters' nanoseconds, in which estimated polls may exceed the rank's span
    bool is_estimated = false;
};

MpiSplit split_of(const Analysis& analysis, const RankTime& rank);

// The seconds that the chosen ranks ran, which the breakdown adds up to.
double ranks_time(const Query& query);

// To `summary` or `activity`, adds the column NAME_share: NAME_s as a share of the row's whole time.
void add_share(table::Table& times, const std::string& name, bool is_shown);

// The table `breakdown`, for one who has the table `summary` already.
table::Table breakdown_of(const Run& run, const table::Table& summary);

}  // namespace parscope::analysis
