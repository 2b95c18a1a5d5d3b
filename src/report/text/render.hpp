// A table as text for people, or as CSV or JSON for programs.
#pragma once

#include "analysis/table/format.hpp"
#include "analysis/table/selection.hpp"

namespace parscope::table {

// Unless columns are asked for by name, it leaves out those that are empty, and marks estimates with a tilde.
std::string as_text(const Table& table, const Selection& selection, Style style);

std::string as_csv(const Table& table, const Selection& selection);
std::string as_json(const Table& table, const Selection& selection);

}  // namespace parscope::table
