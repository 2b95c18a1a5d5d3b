// Gives the writers of traces, profiles and tables what they need of the analysis.
#pragma once

#include "analysis/analysis.hpp"
#include "report/export/profiles.hpp"
#include "report/export/traces.hpp"

namespace parscope::cli {

// It refers to `query`, whose ranks it takes.
interchange::TraceSource trace_source(const analysis::Query& query);

// Throws if the query's part of the run has no samples.
interchange::ProfileSource profile_source(const analysis::Query& query);

// Every table, into a new SQLite database.
void write_tables(const analysis::Query& query, const format::Path& path);

}  // namespace parscope::cli
