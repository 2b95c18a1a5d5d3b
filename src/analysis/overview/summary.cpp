#include <set>

#include "analysis/columns.hpp"
#include "analysis/imported.hpp"
#include "analysis/overview/tables.hpp"
#include "schema/code.hpp"
#include "schema/gpu.hpp"
#include "schema/memory.hpp"
#include "schema/regions.hpp"
#include "schema/system.hpp"
#include "schema/threads.hpp"

namespace parscope::analysis::tables {
namespace {

constexpr double floors_a_call = 2;

// What it cost to keep a series' metrics.
double floors_of(const model::Series& series) {
    constexpr double floors_an_open = 200;
    constexpr double floors_a_lookup = 50;
    constexpr double floors_a_block = 6;
    constexpr double floors_a_team = 6;
    constexpr double floors_an_untimed_region = 0.3;
    constexpr double floors_a_cuda_call = 100;  // not measured: the 3 µs that CUPTI and the module are allowed
    double floors = 0;
    const auto add = [&](double each, int64_t count) { floors += each * static_cast<double>(count); };
    if (const auto* call = series.as<schema::GpuCall>()) add(floors_a_cuda_call, call->calls);
    if (const auto* math = series.as<schema::Math>()) add(floors_a_call, math->calls);
    if (const auto* team = series.as<schema::ParallelRegion>()) add(floors_a_team, team->calls);
    if (const auto* place = series.as<schema::Allocation>()) add(floors_a_block, place->allocations);
    if (const auto* file = series.as<schema::File>()) {
        add(floors_a_call, file->reads + file->writes + file->seeks);
        add(floors_an_open, file->opens);
        add(floors_a_lookup, file->lookups);
    }
    if (const auto* region = series.as<schema::Region>()) {
        add(floors_a_call, region->calls - region->untimed.value_or(0));
        add(floors_an_untimed_region, region->untimed.value_or(0));
    }
    return floors;
}

// From the costs that docs/cost.md gives, in readings of this node's clock.
double cost_of_measuring(const Query& query, const RankTime& rank) {
    constexpr double floors_an_untimed_poll = 0.3;
    constexpr double sample_ns = 20'000;
    constexpr double process_ns = 850'000;  // of a rank, it is outside the span
    const Process& process = *rank.process;
    double floors = 0;
    for (const model::Counter& counter : process.counters) {
        if (counter.cell.thread != rank.thread) continue;
        if (counter.cell.what == schema::Counted::calls) floors += floors_a_call * static_cast<double>(counter.count);
        if (counter.cell.what == schema::Counted::untimed_polls)
            floors += floors_an_untimed_poll * static_cast<double>(counter.count);
    }
    double collecting_ns = 0;
    for (const auto& series : process.series)
        if (series->thread.value_or(rank.thread) == rank.thread) floors += floors_of(*series);
    for (const auto& share : process.metrics<schema::CollectorOverhead>())
        collecting_ns += static_cast<double>(share.time);
    const auto samples = static_cast<double>(query.analysis.profile().count_of(process, rank.thread));
    const double calls_ns = floors * process.segment->node.floor_ns;
    return (calls_ns + samples * sample_ns + collecting_ns + (process.facts.mpi ? 0 : process_ns)) / 1e9;
}

struct Split {
    double wait = 0;
    double transfer = 0;
    double file_system = 0;  // the part of that in MPI-IO calls
    bool is_estimated = false;
};

Split split_of(const Query& query, const RankTime& rank, const std::vector<FileSplit>& file_calls) {
    const Waiting& waiting = query.analysis.waiting();
    std::map<SiteId, Nanoseconds> times;
    Nanoseconds total = 0;
    for (const model::Counter& counter : rank.process->counters) {
        if (counter.cell.thread != rank.thread || !is_mpi_time(query.run(), counter)) continue;
        times[counter.cell.site] += counter.time;
        total += counter.time;
    }
    // Estimated polls may add up to a little more than the rank's span.
    const double scale = total == 0 ? 0 : seconds(rank.in_mpi) / static_cast<double>(total);
    Split split;
    for (const auto& [site, time] : times) {
        const auto found = waiting.sites.find({rank.process, rank.thread, site});
        if (found == waiting.sites.end()) continue;
        split.wait += found->second.wait * scale;
        split.transfer += (static_cast<double>(time) - found->second.wait) * scale;
        split.is_estimated |= found->second.is_estimated && found->second.wait > 0;
    }
    for (const FileSplit& calls : file_calls)
        if (calls.is_known && calls.calls->thread == rank.thread) split.file_system += calls.file_system() * scale;
    return split;
}

// The launcher's own account holds what ran outside the measured processes, but only on its node.
void add_launchers_account(Table& summary, const format::JobEnd& end) {
    for (const auto& [column, value] :
         {std::pair<const char*, Value>{"user_s", seconds(end.user_ns)}, {"system_s", seconds(end.system_ns)}}) {
        Value& own = summary.rows.front()[summary.position(column)];
        own = std::max(own, value);
    }
    Value& peak = summary.rows.front()[summary.position("peak_rss_bytes")];
    if (table::is_null(peak)) peak = integer(end.peak_rss_bytes);
}

}  // namespace

Table summary(const Query& query) {
    const Run& run = query.run();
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
                       time_column("compute_s", "estimated"),
                       time_column("mpi_s", "estimated"),
                       time_column("wait_s", "wait_estimated"),
                       time_column("transfer_s", "wait_estimated"),
                       time_column("io_s"),
                       time_column("file_system_s", "wait_estimated"),
                       {"peak_rss_bytes", Unit::bytes, Combine::greatest},
                       hidden(time_column("measuring_s")),
                       flag_column("estimated"),
                       flag_column("wait_estimated"),
                       {"imported_from"}}};
    table::Grouping grouping = query.grouping(shape.columns);
    Row job = {table::shell_line(run.job.command),
               name_of(overview.status),
               integer_or_null(overview.exit_code),
               integer(0),
               integer(0),
               seconds(overview.wall),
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
    if (query.by == table::By::nothing) add({}, {{"estimated", false}, {"wait_estimated", false}});
    for (const Process& process : run.processes) {
        if (!is_whole_job && !query.includes(process)) continue;
        add(query.where(process), {{"user_s", seconds(process.facts.user_ns)},
                                   {"system_s", seconds(process.facts.system_ns)},
                                   {"peak_rss_bytes", process.rank ? integer(process.facts.peak_rss_bytes) : Value()}});
    }
    std::map<const Process*, std::vector<FileSplit>> file_calls;
    for (const FileSplit& calls : query.analysis.waiting().file_calls) file_calls[calls.process].push_back(calls);
    const bool has_files = run.coverage.has_files;
    const bool is_split = !query.analysis.waiting().is_unread();
    std::set<size_t> nodes;
    for (const RankTime& rank : query.rank_times()) {
        const table::Where where = query.where(*rank.process);
        const bool is_new_node = nodes.insert(rank.process->segment->node_number).second || query.by >= table::By::rank;
        add(where,
            {{"ranks", integer(1)}, {"nodes", integer(is_new_node)}, {"measuring_s", cost_of_measuring(query, rank)}});
        if (overview.mpi_is_unmeasured) continue;
        const Split split = split_of(query, rank, file_calls[rank.process]);
        add(where, {{"compute_s", seconds(rank.computing() - rank.in_files)},
                    {"io_s", has_files ? Value(seconds(rank.in_files)) : Value()},
                    {"file_system_s", has_files && is_split ? Value(split.file_system) : Value()},
                    {"mpi_s", seconds(rank.in_mpi)},
                    {"wait_s", is_split ? Value(split.wait) : Value()},
                    {"transfer_s", is_split ? Value(split.transfer) : Value()},
                    {"estimated", rank.has_untimed_polls},
                    {"wait_estimated", split.is_estimated}});
    }
    Table result = grouping.finish({});
    if (is_whole_job && run.end && run.range.is_all()) add_launchers_account(result, *run.end);
    if (run.job.imported) forget_unrecorded(query.analysis, result);
    return result;
}

const DeclaredTable summary_table(
    {.name = "summary",
     .description = "The job as a whole",
     .make = summary,
     .takes_by = true,
     .on_page = {.page = Page::main, .length = Length::whole, .has_node_view = true},
     .gauges = {"",
                "exit_code,ranks,nodes,wall_s,launch_s,mpi_span_s,exit_s,user_s,system_s,compute_s,mpi_s,"
                "wait_s,transfer_s,io_s,file_system_s,peak_rss_bytes,estimated,wait_estimated"}});

}  // namespace parscope::analysis::tables
