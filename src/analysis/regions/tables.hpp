// Those of this folder's tables that other code makes directly.
#pragma once

#include "analysis/tables.hpp"

namespace parscope::analysis {

// From the run's start to the scheduler's limit, if that is known.
std::optional<double> seconds_allowed(const Run& run);

}  // namespace parscope::analysis

namespace parscope::analysis::tables {

table::Table regions(const Query& query);
table::Table marks(const Query& query);
table::Table progress(const Query& query);

}  // namespace parscope::analysis::tables
