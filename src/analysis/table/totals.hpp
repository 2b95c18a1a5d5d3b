// A table summed up to fewer columns.
#pragma once

#include "analysis/table/table.hpp"

namespace parscope::table {

// The names in a declaration's list, such as "calls,time_s".
std::vector<std::string> column_names(std::string_view list);

// Only these columns. Rows whose keys among them are equal become one, and are in the order of those keys.
Table totals(const Table& table, const std::vector<std::string>& names);

}  // namespace parscope::table
