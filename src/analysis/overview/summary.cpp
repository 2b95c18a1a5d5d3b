// The table `summary`, with its estimate of the overhead of measuring.
#include <set>

#include "analysis/columns.hpp"
#include "analysis/imported.hpp"
#include "analysis/overview/breakdown.hpp"
#include "analysis/overview/tables.hpp"
#include "schema/code.hpp"
#include "schema/gpu.hpp"
#include "schema/memory.hpp"
#include "schema/regions.hpp"
#include "schema/system.hpp"
#include "schema/threads.hpp"

namespace parscope::analysis::tables {
namespace {

constexpr double reads_per_call = 2;

// The overhead of keeping a series' metrics, in reads of the clock.
double reads_of(const model::Series& series) {
    constexpr double reads_per_open = 200;
    constexpr double reads_per_lookup = 50;
    constexpr double reads_per_block = 6;
    constexpr double reads_per_team = 6;
    constexpr double reads_per_untimed_region = 0.3;
    constexpr double reads_per_cuda_call = 100;  // not measured: the 3 µs that CUPTI and the module are allowed
    double reads = 0;
    const auto add = [&](double each, int64_t count) { reads += each * static_cast<double>(count); };
    if (const auto* call = series.as<schema::GpuCall>()) add(reads_per_cuda_call, call->calls);
    if (const auto* math = series.as<schema::Math>()) add(reads_per_call, math->calls);
    if (const auto* team = series.as<schema::ParallelRegion>()) add(reads_per_team, team->calls);
    if (const auto* place = series.as<schema::Allocation>()) add(reads_per_block, place->allocations);
    if (const auto* file = series.as<schema::File>()) {
        add(reads_per_call, file->reads + file->writes + file->seeks);
        add(reads_per_open, file->opens);
        add(reads_per_lookup, file->lookups);
    }
    if (const auto* region = series.as<schema::Region>()) {
        add(reads_per_call, region->calls - region->untimed.value_or(0));
        add(reads_per_untimed_region, region->untimed.value_or(0));
    }
    return reads;
}

// In seconds, from the overheads that docs/cost.md gives in reads of this node's clock.
double overhead_of(const Query& query, const RankTime& rank) {
    constexpr double reads_per_untimed_poll = 0.3;
    constexpr double sample_ns = 20'000;
    constexpr double process_ns = 850'000;  // of a rank, it is outside the span
    const Process& process = *rank.process;
    double reads = 0;
    for (const model::Counter& counter : process.counters) {
        if (counter.cell.thread != rank.thread) continue;
        if (counter.cell.what == schema::Counted::calls) reads += reads_per_call * static_cast<double>(counter.count);
        if (counter.cell.what == schema::Counted::untimed_polls)
            reads += reads_per_untimed_poll * static_cast<double>(counter.count);
    }
    double collecting_ns = 0;
    for (const auto& series : process.series)
        if (series->thread.value_or(rank.thread) == rank.thread) reads += reads_of(*series);
    for (const auto& share : process.metrics<schema::CollectorOverhead>())
        collecting_ns += static_cast<double>(share.time);
    const auto samples = static_cast<double>(query.analysis.profile().count_of(process, rank.thread));
    const double calls_ns = reads * process.segment->node.floor_ns;
    return (calls_ns + samples * sample_ns + collecting_ns + (process.facts.mpi ? 0 : process_ns)) / 1e9;
}

bool has_unmeasured_gpu(const Process& process) {
    const auto* gpus = process.last<schema::GpuState>();
    return gpus != nullptr && gpus->state != "measured" && process.metrics<schema::GpuCall>().empty();
}

// The launcher's own account holds what ran outside the measured processes, but only on its node.
void add_launchers_account(Table& summary, const model::Coverage& coverage, const format::JobEnd& end) {
    const auto at = [&](const char* column) -> Value& { return summary.rows.front()[summary.position(column)]; };
    at("user_s") = std::max(at("user_s"), only_if(coverage.has_cpu_times, seconds(end.user_ns)));
    at("system_s") = std::max(at("system_s"), only_if(coverage.has_cpu_times, seconds(end.system_ns)));
    if (table::is_null(at("peak_rss_bytes")))
        at("peak_rss_bytes") = only_if(coverage.has_peak_rss, integer(end.peak_rss_bytes));
}

}  // namespace

Table summary(const Query& query) {
    const Run& run = query.run();
    const model::Coverage& coverage = run.coverage;
    const Overview& overview = query.analysis.overview;
    const auto fixed = [](std::string name) { return Column{std::move(name), Unit::seconds, Combine::latest}; };
    const Table shape{{{.name = "command", .is_shown = query.by == table::By::nothing},
                       {"status"},
                       id_column("exit_code"),
                       count_column("ranks"),
                       count_column("nodes"),
                       fixed("wall_s"),
                       fixed("launch_s"),
                       fixed("mpi_span_s"),
                       fixed("exit_s"),
                       time_column("user_s"),
                       time_column("system_s"),
                       time_column("compute_s", "compute_estimated"),
                       time_column("mpi_s", "estimated"),
                       time_column("wait_s", "wait_estimated"),
                       time_column("transfer_s", "wait_estimated"),
                       hidden(time_column("other_mpi_s", "estimated")),
                       time_column("io_s"),
                       time_column("file_system_s", "wait_estimated"),
                       time_column("blocked_s", "off_cpu_estimated"),
                       time_column("queued_s", "off_cpu_estimated"),
                       time_column("gpu_wait_s"),
                       {"peak_rss_bytes", Unit::bytes, Combine::greatest},
                       hidden(time_column("measuring_s")),
                       flag_column("estimated"),
                       flag_column("wait_estimated"),
                       flag_column("off_cpu_estimated"),
                       flag_column("compute_estimated"),
                       {"imported_from"}}};
    table::Grouping grouping = query.grouping(shape.columns);
    Row job = {text_or_null(table::shell_line(run.job.command)),
               only_if(overview.is_status_known, name_of(overview.status)),
               integer_or_null(overview.exit_code),
               integer(0),
               only_if(coverage.has_nodes, integer(0)),
               only_if(coverage.has_times, seconds(overview.wall)),
               seconds_or_null(overview.launch),
               seconds_or_null(overview.mpi_span),
               seconds_or_null(overview.exit)};
    job.resize(shape.columns.size());
    job[shape.position("imported_from")] = text_or_null(format_source(run));
    const auto add = [&](const table::Where& where, const std::vector<std::pair<std::string, Value>>& values) {
        Row row = job;
        for (const auto& [column, value] : values) row[shape.position(column)] = value;
        grouping.add(where, std::move(row));
    };

    const bool is_whole_job = query.by == table::By::nothing && query.ranks.empty();
    if (query.by == table::By::nothing)
        add({}, {{"estimated", false},
                 {"wait_estimated", false},
                 {"off_cpu_estimated", false},
                 {"compute_estimated", false}});
    for (const Process& process : run.processes) {
        if (!is_whole_job && !query.includes(process)) continue;
        add(query.where(process), {{"user_s", only_if(coverage.has_cpu_times, seconds(process.facts.user_ns))},
                                   {"system_s", only_if(coverage.has_cpu_times, seconds(process.facts.system_ns))},
                                   {"peak_rss_bytes", only_if(coverage.has_peak_rss && process.rank,
                                                              integer(process.facts.peak_rss_bytes))}});
    }
    std::map<std::pair<const Process*, std::optional<uint32_t>>, double> file_system;
    for (const FileSplit& split : query.analysis.waiting().file_calls)
        if (split.is_known) file_system[{split.process, split.calls->thread}] += split.file_system();
    const bool is_split = !query.analysis.waiting().is_unread();
    std::set<size_t> nodes;
    for (const RankTime& rank : query.rank_times()) {
        const table::Where where = query.where(*rank.process);
        const bool is_new_node = nodes.insert(rank.process->segment->node_number).second || query.by >= table::By::rank;
        add(where, {{"ranks", integer(1)},
                    {"nodes", only_if(coverage.has_nodes, integer(is_new_node))},
                    {"measuring_s", only_if(coverage.has_overhead, overhead_of(query, rank))}});
        if (overview.mpi_is_unmeasured) continue;
        const MpiSplit split = split_of(query.analysis, rank);
        add(where,
            {{"compute_s", seconds(rank.on_cpu())},
             {"blocked_s", only_if(rank.has_off_cpu, seconds(rank.blocked))},
             {"queued_s", only_if(rank.has_off_cpu, seconds(rank.queued))},
             {"gpu_wait_s", only_if(rank.has_off_cpu && !has_unmeasured_gpu(*rank.process), seconds(rank.gpu_wait))},
             {"off_cpu_estimated", rank.is_off_cpu_estimated},
             {"compute_estimated", rank.is_off_cpu_estimated || rank.has_untimed_polls},
             {"io_s", only_if(coverage.has_files, seconds(rank.in_files))},
             {"file_system_s",
              only_if(coverage.has_files && is_split, file_system[{rank.process, rank.thread}] * split.scale)},
             {"mpi_s", seconds(rank.in_mpi)},
             {"wait_s", only_if(is_split, split.wait)},
             {"transfer_s", only_if(is_split, split.transfer)},
             {"other_mpi_s", is_split ? split.other : seconds(rank.in_mpi)},
             {"estimated", rank.has_untimed_polls},
             {"wait_estimated", split.is_estimated}});
    }
    Table result = grouping.finish({});
    if (is_whole_job && run.end && run.range.is_all()) add_launchers_account(result, coverage, *run.end);
    add_share(result, "measuring", false);
    return result;
}

const DeclaredTable summary_table(
    {.name = "summary",
     .description = "The job as a whole",
     .make = summary,
     .basis = Basis::waiting,
     .takes_by = true,
     .on_page = {.page = Page::main, .length = Length::whole, .has_node_view = true},
     .gauges = {"",
                "exit_code,ranks,nodes,wall_s,launch_s,mpi_span_s,exit_s,user_s,system_s,compute_s,mpi_s,"
                "wait_s,transfer_s,io_s,file_system_s,blocked_s,queued_s,gpu_wait_s,peak_rss_bytes,estimated,wait_"
                "estimated"}});

}  // namespace parscope::analysis::tables
