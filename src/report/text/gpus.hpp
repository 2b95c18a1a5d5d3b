// What the summary says of GPUs.
#pragma once

#include "analysis/analysis.hpp"
#include "analysis/table/format.hpp"

namespace parscope::cli {

// How busy they were, and the host's time in CUDA, after an empty line. Both are empty if none was used.
std::string gpu_lines(const analysis::Query& query, table::Style style);
std::string kernel_lines(const analysis::Query& query, table::Style style);

}  // namespace parscope::cli
