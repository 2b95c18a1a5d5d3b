// Runs side by side on a screen.
#pragma once

#include "analysis/compare/explanation.hpp"
#include "analysis/table/format.hpp"

namespace parscope::text {

// "+1.20 s", "-14 µs".
std::string signed_duration(double seconds);

// Rows of cells, the first of them headings, and the first cell of each a name.
using Grid = std::vector<std::vector<std::string>>;

// The first column to the left, and the others to the right.
std::string aligned(Grid grid, table::Style style, size_t widest = 28);

// Of two runs on as many cores, a column for each. Else a row for each.
Grid overview_grid(const compare::Comparison& comparison);

}  // namespace parscope::text
