// Which of a table's rows and columns the user wants, and in what order.
#pragma once

#include "analysis/table/table.hpp"

namespace parscope::table {

struct Selection {
    std::string match;              // a regular expression, looked for in each text of a row, in either case
    std::vector<std::string> sort;  // a column's name, perhaps followed by ":asc" or ":desc"
    size_t top = 0;                 // 0 keeps all
    std::vector<std::string> columns;
};

// It may be called again as a table grows.
void select_rows(Table& table, const Selection& selection);

// The positions of the columns to print.
std::vector<size_t> select_columns(const Table& table, const Selection& selection);

void sort_rows(Table& table);

}  // namespace parscope::table
