// Those of this folder's tables that other code makes directly.
#pragma once

#include "analysis/tables.hpp"

namespace parscope::analysis::tables {

table::Table summary(const Query& query);
table::Table breakdown(const Query& query);
table::Table blocked(const Query& query);
table::Table hotspots(const Query& query);
table::Table gpu_summary(const Query& query);
table::Table findings(const Query& query);
table::Table efficiency(const Query& query);
table::Table losses(const Query& query);

}  // namespace parscope::analysis::tables
