// Every table, as an SQLite database.
#pragma once

#include "analysis/analysis.hpp"

namespace parscope::exporting {

// `path` does not exist yet. It keeps no journal, so the file is of no use if this throws.
void write_sqlite(const analysis::Query& query, const format::Path& path);

}  // namespace parscope::exporting
