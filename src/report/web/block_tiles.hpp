// Makes the table `blocks` small enough for a page.
#pragma once

#include "analysis/table/table.hpp"

namespace parscope::web {

// Sums squares of `tile` × `tile` blocks, in a row for each state with its number of `blocks`. A square's most frequent
// state comes last, and so is drawn on top.
table::Table summed_in_tiles(table::Table blocks, size_t max_rows);

}  // namespace parscope::web
