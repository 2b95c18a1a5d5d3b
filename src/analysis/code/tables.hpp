// Those of this folder's tables that other code makes directly.
#pragma once

#include "analysis/tables.hpp"

namespace parscope::analysis::tables {

table::Table functions(const Query& query);
table::Table lines(const Query& query);
table::Table callgraph(const Query& query);
table::Table math_tasks(const Query& query);

// The table `functions` without MPI's own, whose time is known exactly from their calls.
table::Table functions_outside_mpi(const Query& query);

}  // namespace parscope::analysis::tables
