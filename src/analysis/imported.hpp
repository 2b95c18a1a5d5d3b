// What an imported run's source did not record, and so must not be shown as 0.
#pragma once

#include "analysis/analysis.hpp"
#include "schema/code.hpp"

namespace parscope::analysis {

// "OTF2 by Score-P 7.1". Empty for a run that parscope measured.
std::string format_source(const Run& run);

bool has_samples(const Run& run);
bool knows_nodes(const Run& run);
schema::Callers callers_of(const Run& run);

// Whether the bytes of an MPI function's calls are known.
bool is_sized(const Run& run, const std::string& function);

// Whether so much of an imported run's MPI time has unknown partners that a replay of it would mislead.
bool lacks_partners(const Analysis& analysis);

// Makes these columns null, where the table has them.
void forget(table::Table& table, std::initializer_list<const char*> columns);

// The same for the columns about the job and its processes that the source lacks.
void forget_unrecorded(const Analysis& analysis, table::Table& table);

// An empty table's own note would say what the program did not do, of which an imported run knows nothing.
table::Table with_imported_note(const Run& run, std::string_view name, table::Table table);

// A row of the table `losses`.
struct Lack {
    std::string what;
    std::optional<uint64_t> count;
    std::string why;
    std::string name;
};
std::vector<Lack> lacks_of(const Run& run);

// How often each function was called from each other, as gprof counts. Caller 0 is unknown.
using CallCounts = std::map<std::pair<FunctionId, FunctionId>, int64_t>;
CallCounts call_counts(const Run& run, const Process& process, uint32_t thread);

template <class Record>
bool has_series(const Run& run) {
    return std::ranges::any_of(run.processes,
                               [](const Process& process) { return !process.metrics<Record>().empty(); });
}

}  // namespace parscope::analysis
