// How far a job has come, and how fast it computes.
#pragma once

#include "analysis/analysis.hpp"
#include "analysis/table/format.hpp"

namespace parscope::text {

std::string bar_of(double share, int width, table::Style::Code colour, table::Style style);

// "compute   ████░░░░ 50%".
std::string bar_line(const std::string& name, double share, const char* mark, table::Style::Code colour,
                     table::Style style);

// Lines for a job that has steps, unfinished progress, or operations worth a mention, after an empty one.
std::string progress_lines(const analysis::Query& query, table::Style style);

}  // namespace parscope::text
