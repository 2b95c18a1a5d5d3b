// What `parscope list` knows of one run. It is kept in the run's stored summary, where later versions read it by the
// names of its columns. So a column never changes its meaning.
#pragma once

#include "analysis/analysis.hpp"

namespace parscope::compare {

inline constexpr const char* listing_name = "(listing)";

// The first row is the job's. Each other has only a `node`, with its `core_hours` and `wasted_core_hours`.
table::Table listing_of(const analysis::Query& query, const table::Table& summary, table::Table findings);

// A job's script may start many, so it is the one with most CPU time.
std::string main_program(const analysis::Analysis& analysis);

// Whether a scheduler's variable says which job this is, or whose, and so is no setting of it.
bool is_job_identity(const std::string& variable);

}  // namespace parscope::compare
