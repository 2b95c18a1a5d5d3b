// Those of this folder's tables that other code makes directly.
#pragma once

#include "analysis/tables.hpp"

namespace parscope::analysis::tables {

table::Table cpus(const Query& query);
table::Table software(const Query& query);
table::Table parameters(const Query& query);

}  // namespace parscope::analysis::tables
