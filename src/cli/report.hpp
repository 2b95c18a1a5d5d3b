// What `report` shares with other commands: options for a table's shape, and for a part of the run.
#pragma once

#include "analysis/analysis.hpp"
#include "analysis/table/selection.hpp"
#include "cli/options.hpp"

namespace parscope::cli {

// Its place among `names`. Throws if it has none.
size_t choice_of(const char* kind, const std::string& given, const Words& names);

struct TableOptions {
    void add_to(Options& options);
    bool is_given() const { return sort || top || match || columns; }
    table::Selection selection(bool is_text) const;

    std::optional<std::string> sort, top, match, columns;
};

// As "text", "csv" or "json".
std::string rendered(const table::Table& rows, const table::Selection& selection, const std::string& format);

// What --by asks for.
table::By grouping_of(const std::optional<std::string>& by);

struct RangeOptions {
    void add_to(Options& options);
    model::Range range() const;

    std::optional<std::string> from, to;
};

// Prints on standard error what the run lacks, and what results with that basis lack.
void tell_caveat(const analysis::Analysis& analysis, analysis::Basis basis);

// Throws if the run ends before the range begins.
void require_start(const model::Run& run, model::Range asked);

// The same, and if the run has none of the chosen ranks. It prints the range that is used on standard error.
void check_scope(const analysis::Query& query, model::Range asked);

}  // namespace parscope::cli
