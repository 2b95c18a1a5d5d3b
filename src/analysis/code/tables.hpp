// Those of this folder's tables that other code makes directly.
#pragma once

#include "analysis/tables.hpp"

namespace parscope::analysis::tables {

table::Table functions(const Query& query);
table::Table lines(const Query& query);
table::Table callgraph(const Query& query);
table::Table math_tasks(const Query& query);

}  // namespace parscope::analysis::tables
