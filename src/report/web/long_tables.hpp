// A page gets only the first rows of a long table. These let it sort and save that table all the same.
#pragma once

#include <map>

#include "report/web/packing.hpp"

namespace parscope::web {

// Tables with all their rows, packed, by what their names add to that of the part that has their first rows.
using WholeTables = std::map<std::string, std::string>;

// Cuts `table` to `max_rows`. If that loses any, it returns the name of the whole in `wholes`, and for a page that
// lacks the whole, the lost rows that some column's order would put among the first few.
Json cut_long_table(table::Table& table, const std::string& name, size_t max_rows, WholeTables* wholes);

}  // namespace parscope::web
