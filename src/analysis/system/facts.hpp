// A table of facts that each hold for some ranks. One that several share is one row, which lists them.
#pragma once

#include <set>

#include "analysis/columns.hpp"

namespace parscope::analysis::tables {

class Facts {
public:
    Facts(const Query& query, std::vector<Column> columns) : query_(query), columns_(std::move(columns)) {}

    // Rows are sorted by `order`, and then by their values.
    void add(const Process& process, int order, Row row);

    Table finish(const char* note_if_empty);

private:
    const Query& query_;
    std::vector<Column> columns_;
    std::map<std::tuple<std::string, int, int, int, Row>, std::set<int>> ranks_;  // by node, world, rank, order and row
};

}  // namespace parscope::analysis::tables
