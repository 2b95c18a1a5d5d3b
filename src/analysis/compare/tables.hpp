// A comparison's tables.
#pragma once

#include "analysis/compare/comparison.hpp"

namespace parscope::comparison {

table::Table runs_table(const Comparison& comparison);
table::Table changes_table(const Comparison& comparison);
table::Table settings_table(const Comparison& comparison);

}  // namespace parscope::comparison
