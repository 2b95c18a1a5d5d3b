// Those of this folder's tables that other code makes directly.
#pragma once

#include "analysis/tables.hpp"

namespace parscope::analysis::tables {

table::Table regions(const Query& query);
table::Table marks(const Query& query);
table::Table progress(const Query& query);

}  // namespace parscope::analysis::tables
