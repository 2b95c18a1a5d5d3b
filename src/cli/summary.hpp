// The one screen that a job ends with: the answer first.
#pragma once

#include "analysis/analysis.hpp"
#include "table/words.hpp"

namespace parscope::cli {

std::string summary_text(const analysis::Query& query, table::Style style);

}  // namespace parscope::cli
