// A function's source, with the sampled time on each line.
#pragma once

#include "analysis/analysis.hpp"
#include "analysis/table/format.hpp"

namespace parscope::text {

std::string source_text(const analysis::Query& query, const std::string& function, table::Style style);

}  // namespace parscope::text
