// What to ask the scheduler for next time. docs/request.md has the margins.
#pragma once

#include "analysis/system/allocation.hpp"
#include "analysis/tables.hpp"

namespace parscope::analysis {

// Whether the run knows every process of the command, so that what they used is all that it used.
bool is_all_measured(const Analysis& analysis, const Allocation& allocation);

namespace tables {

table::Table request(const Query& query);

}  // namespace tables
}  // namespace parscope::analysis
