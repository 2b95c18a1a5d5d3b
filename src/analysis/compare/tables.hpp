// A comparison's tables.
#pragma once

#include "analysis/compare/comparison.hpp"
#include "analysis/table/meanings.hpp"

namespace parscope::compare {

struct TableKind {
    const char* name;
    const char* description;
    table::TableMeaning about;
    table::Table (*make)(const Comparison&);
};

std::span<const TableKind> table_kinds();

}  // namespace parscope::compare
