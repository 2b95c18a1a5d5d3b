// The summary's line on cores and memory, with what to ask the scheduler for next time.
#pragma once

#include "analysis/table/rows.hpp"
#include "analysis/tables.hpp"

namespace parscope::text {

// What to ask for takes a line of its own only if it does not fit on the first.
std::string resource_lines(const analysis::Query& query, const table::Rows& summary);

}  // namespace parscope::text
