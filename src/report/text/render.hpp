// A table as text for people, or as CSV or JSON for programs.
#pragma once

#include "analysis/table/format.hpp"
#include "analysis/table/selection.hpp"

namespace parscope::text {

// Unless columns are asked for by name, it leaves out those that are empty, and marks estimates with a tilde.
std::string as_text(const table::Table& table, const table::Selection& selection, table::Style style);

std::string as_csv(const table::Table& table, const table::Selection& selection);
std::string as_json(const table::Table& table, const table::Selection& selection);

}  // namespace parscope::text
