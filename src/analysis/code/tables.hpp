// Those of this folder's tables that other code makes directly.
#pragma once

#include "analysis/tables.hpp"

namespace parscope::analysis::tables {

table::Table functions(const Query& query);
table::Table lines(const Query& query);
table::Table callgraph(const Query& query);
table::Table phases(const Query& query);
table::Table math(const Query& query);
table::Table math_tasks(const Query& query);

// Functions' own time, without MPI's, which is known exactly from their calls. Nameless ones go by their labels, and
// in the second by those that another run or build would have too.
table::Table functions_outside_mpi(const Query& query);
table::Table comparable_functions(const Query& query);

// Values of the columns `label`, which only a nameless function has, and `within`.
table::Value label_or_null(const Query& query, FunctionId function);
table::Value name_if_any(const model::Code& code, FunctionId function);

// Text leaves out a column that says nothing more than another.
void hide_if_repeated(table::Table& table, const std::string& column, const std::string& other);

}  // namespace parscope::analysis::tables
