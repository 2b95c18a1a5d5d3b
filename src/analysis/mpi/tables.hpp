// Those of this folder's tables that other code makes directly.
#pragma once

#include "analysis/tables.hpp"

namespace parscope::analysis::tables {

table::Table mpi(const Query& query);
table::Table sites(const Query& query);

}  // namespace parscope::analysis::tables
