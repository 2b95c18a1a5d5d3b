// What a table's rows and columns mean. `--describe`, docs/reference/tables.md and the pages' tooltips are made from
// it.
//
// Which columns a table has depends on the run and on --by, so these list all that it may have. A test holds them
// against the tables of many runs. In a text, a new line begins an item of a list, and an empty line a paragraph.
#pragma once

#include <initializer_list>
#include <span>

namespace parscope::table {

struct ColumnMeaning {
    const char* name;
    const char* unit;
    const char* meaning;
};

struct TableMeaning {
    const char* rows = "";
    std::initializer_list<ColumnMeaning> columns;
    std::span<const ColumnMeaning> shared;  // more columns, which other tables have too
    const char* spread = nullptr;           // the column whose least, mean and greatest over the ranks it has
};

}  // namespace parscope::table
