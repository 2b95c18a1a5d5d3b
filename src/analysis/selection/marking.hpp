// Marks the numbers of a table that narrowing the run has made estimates.
#pragma once

#include "analysis/tables.hpp"

namespace parscope::analysis {

// The table's run has a selection.
void mark_estimates(table::Table& table, const TableKind& kind, const model::Selection& selection);

}  // namespace parscope::analysis
