// The compared runs side by side, for the screen and for the page.
#pragma once

#include "analysis/compare/explanation.hpp"

namespace parscope::text {

// "+1.20 s", "-14 µs".
std::string signed_duration(double seconds);

// Rows of cells, the first of them headings, and the first cell of each a name.
using Grid = std::vector<std::vector<std::string>>;

// Of two runs on as many ranks, a column for each. Else a row for each.
Grid overview_grid(const compare::Comparison& comparison);

}  // namespace parscope::text
