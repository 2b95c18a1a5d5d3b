// The file `summary` in a finished run: tables that were made from it, and all that they depend on. They are handed
// out only while making them anew would give the same.
#pragma once

#include "analysis/analysis.hpp"
#include "analysis/table/packing.hpp"
#include "store/model/sealed.hpp"

namespace parscope::analysis {

// It reads none of the logs, unless their times have changed, as those of a copy may have.
std::optional<table::NamedTables> read_stored_tables(const format::Path& run);

// One of them, as whichever version of parscope stored it, if the run's files are as large as they were then.
std::optional<table::Table> read_table_of_any_version(const format::Path& run, const model::RunFiles& files,
                                                      const std::string& name);

// Whether no later reading will find more.
bool is_over_for_good(const Analysis& analysis);

// Whether the run is over for good, is read whole, and is the user's own to write to.
bool can_store_tables(const Analysis& analysis);

// If it can, and the run is sound and has the files that it had `before_loading`. A failure is of no consequence.
void store_tables(const Analysis& analysis, const model::RunFiles& before_loading, table::NamedTables tables);

}  // namespace parscope::analysis
