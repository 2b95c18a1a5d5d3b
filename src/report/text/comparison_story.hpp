// A comparison in words, for the screen and for the page. They are about its first run and its last.
#pragma once

#include "analysis/compare/comparison.hpp"

namespace parscope::comparison {

std::string headline(const Comparison& comparison);

// Where the time went, or what stops scaling. It begins with any reason to doubt the comparison, and may be empty.
std::string explanation(const Comparison& comparison);

// Such as "the region solve".
std::string format_item(const Key& key);

// "+1.20 s", "-14 µs".
std::string signed_duration(double seconds);

// Rows of cells, the first of them headings, and the first cell of each a name.
using Grid = std::vector<std::vector<std::string>>;

// Of two runs on as many ranks, a column for each. Else a row for each.
Grid overview_grid(const Comparison& comparison);

}  // namespace parscope::comparison
