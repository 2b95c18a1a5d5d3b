// One screen of `parscope top` for a running job: the summary's head, a line for each rank, and the findings.
#pragma once

#include "analysis/analysis.hpp"
#include "analysis/table/format.hpp"

namespace parscope::text {

// The ranks' shares are taken from `recent`, which is of the job's last seconds.
std::string top_text(const analysis::Query& query, const analysis::Analysis& recent, size_t height, table::Style style);

}  // namespace parscope::text
