// What `report` shares with other commands: options for a table's shape, and for a part of the run.
#pragma once

#include "analysis/analysis.hpp"
#include "analysis/selection/scope.hpp"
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
    bool wants_meanings = false;
};

// As "text", "csv" or "json".
std::string rendered(const table::Table& rows, const table::Selection& selection, const std::string& format);

// What --by asks for.
table::By grouping_of(const std::optional<std::string>& by);

// Prints on standard error what the run lacks, and what results with that basis lack.
void tell_caveat(const analysis::Analysis& analysis, analysis::Basis basis);

// Throws if the run ends before the range begins, or has none of the chosen ranks. It says on standard error which part
// of the run is used, unless the output does.
void check_scope(const analysis::Query& query, const analysis::Scope& asked, bool is_in_output = false);

}  // namespace parscope::cli
