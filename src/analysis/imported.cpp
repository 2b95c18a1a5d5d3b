#include "analysis/imported.hpp"

#include <fmt/format.h>

#include <cmath>

namespace parscope::analysis {

std::string format_source(const Run& run) {
    if (!run.job.imported) return {};
    const format::Import& source = *run.job.imported;
    return source.tool.empty() || source.tool == source.format ? source.format : source.format + " by " + source.tool;
}

bool has_samples(const Run& run) {
    return std::ranges::any_of(run.processes, [](const Process& process) {
        return std::ranges::any_of(process.threads, [](const auto& thread) { return !thread.second.samples.empty(); });
    });
}

bool knows_nodes(const Run& run) {
    return !run.job.imported ||
           std::ranges::none_of(run.nodes, [](const std::string& name) { return name.starts_with("(unknown"); });
}

schema::Callers callers_of(const Run& run) {
    return run.job.imported ? run.job.imported->callers : schema::Callers::recorded;
}

bool is_sized(const Run& run, const std::string& function) {
    return !run.job.imported || std::ranges::count(run.job.imported->unsized_functions, function) == 0;
}

bool lacks_partners(const Analysis& analysis) {
    constexpr double notable = 0.01;
    if (!analysis.run.job.imported && !analysis.waiting().is_partial()) return false;
    const auto& split = analysis.waiting().sites;
    return std::ranges::any_of(analysis.overview.ranks, [&](const RankTime& rank) {
        Nanoseconds unsplit = 0;
        for (const model::Counter& counter : rank.process->counters)
            if (is_mpi_time(analysis.run, counter) &&
                !split.contains({rank.process, counter.cell.thread, counter.cell.site}))
                unsplit += counter.time;
        return seconds(unsplit) > notable * seconds(rank.span.length());
    });
}

void forget(table::Table& table, std::initializer_list<const char*> columns) {
    for (const char* name : columns)
        if (table.has(name))
            for (const size_t column = table.position(name); table::Row & row : table.rows) row[column] = table::null;
}

void forget_unrecorded(const Analysis& analysis, table::Table& table) {
    const Run& run = analysis.run;
    if (!run.job.imported) return;
    const format::Import& source = *run.job.imported;
    forget(table, {"measuring_s", "parent_pid"});
    if (!analysis.overview.exit_code) forget(table, {"status"});
    if (run.job.command.empty()) forget(table, {"command"});
    if (!knows_nodes(run)) forget(table, {"nodes"});
    if (!source.has_times) forget(table, {"wall_s", "start_s", "end_s"});
    if (!source.has_mpi_span) forget(table, {"launch_s", "mpi_span_s", "exit_s"});
    if (!source.has_cpu_times || !run.range.is_all()) forget(table, {"user_s", "system_s"});
    if (!source.has_peak_rss) forget(table, {"peak_rss_bytes"});
}

table::Table with_imported_note(const Run& run, std::string_view name, table::Table table) {
    if (run.job.imported && table.rows.empty() && name != "findings" && table.note.find("imported") == table.note.npos)
        table.note = "The imported recording has nothing for this table.";
    return table;
}

std::vector<Lack> lacks_of(const Run& run) {
    if (!run.job.imported) return {};
    const format::Import& source = *run.job.imported;
    std::vector<Lack> lacks;
    if (!source.unsized_functions.empty())
        lacks.push_back({"the bytes of some MPI functions", source.unsized_functions.size(),
                         fmt::format("The recording has none for {}.", fmt::join(source.unsized_functions, ", ")),
                         "unsized_functions"});
    for (const format::Omission& omission : source.omissions)
        lacks.push_back({omission.what, omission.count, omission.why, "not_imported"});
    std::vector<std::string> absent;
    const auto add_unless = [&](bool is_there, const char* what) {
        if (!is_there) absent.emplace_back(what);
    };
    add_unless(run.has_mpi, "MPI calls");
    add_unless(has_samples(run), "samples");
    add_unless(!has_samples(run) || source.callers == schema::Callers::recorded, "stacks");
    add_unless(source.has_times, "wall time");
    add_unless(!run.has_mpi || source.has_mpi_span, "MPI's start and end");
    add_unless(source.has_cpu_times, "CPU times");
    add_unless(knows_nodes(run), "nodes");
    add_unless(source.has_peak_rss, "memory");
    absent.emplace_back("files");
    lacks.push_back({fmt::format("{}", fmt::join(absent, ", ")), std::nullopt,
                     fmt::format("The run was imported from {}, which leaves out: {}.", format_source(run),
                                 fmt::join(absent, ", ")),
                     "not_recorded"});
    return lacks;
}

CallCounts call_counts(const Run& run, const Process& process, uint32_t thread) {
    const auto function_of = [&](const model::Series& series) {
        return run.code.locations[series.location].places.back().function;
    };
    CallCounts counts;
    for (const auto& arc : process.metrics<schema::Arc>())
        if (arc.parent != nullptr && arc.thread == thread)
            counts[{function_of(arc), function_of(*arc.parent)}] += arc.calls;
    return counts;
}

}  // namespace parscope::analysis
