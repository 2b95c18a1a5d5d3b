// The routines of BLAS that an optimised library does far faster, and the rate to hold them against.
#pragma once

#include "analysis/analysis.hpp"

namespace parscope::analysis {

struct BlasRoutine {
    int level = 0;  // 2 or 3
    bool is_single = false;
};

// By a name such as "dgemm_", "cblas_ztrsm" or "sgemv_64_".
std::optional<BlasRoutine> blas_routine(std::string_view name);

// Of one core in double precision, if the run knows its instruction set and its clock.
std::optional<double> peak_gflops(const Query& query);

}  // namespace parscope::analysis
