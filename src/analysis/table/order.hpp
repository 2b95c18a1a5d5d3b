// The order of values, wherever rows are sorted. web/src/sorting.ts has the same for the pages.
#pragma once

#include <string_view>

#include "analysis/table/table.hpp"

namespace parscope::table {

// Digits count as the number that they spell, so "rank 2" comes before "rank 10".
bool is_naturally_before(std::string_view a, std::string_view b);

// What was not measured comes last in either direction.
bool is_before(const Value& a, const Value& b, bool is_descending);

}  // namespace parscope::table
