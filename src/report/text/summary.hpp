// The one screen that a job ends with: the answer first.
#pragma once

#include "analysis/analysis.hpp"
#include "analysis/table/format.hpp"

namespace parscope::text {

std::string summary_text(const analysis::Query& query, table::Style style);

// Parts of it: the job's state, its bars and its progress; and the first findings.
std::string head_lines(const analysis::Query& query, table::Style style);
std::string finding_lines(const analysis::Query& query, table::Style style);

// What an analysis has left out, if anything, and how to get it.
std::string caveat_lines(const analysis::Analysis& analysis, analysis::Basis basis, table::Style style);

}  // namespace parscope::text
