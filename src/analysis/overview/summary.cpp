// The table `summary`.
#include <set>

#include "analysis/columns.hpp"
#include "analysis/imported.hpp"
#include "analysis/memory/resident.hpp"
#include "analysis/overview/breakdown.hpp"
#include "analysis/overview/losses.hpp"
#include "analysis/overview/overhead.hpp"
#include "analysis/overview/tables.hpp"
#include "analysis/steps/steps.hpp"
#include "analysis/system/cores.hpp"
#include "schema/gpu.hpp"

namespace parscope::analysis::tables {
namespace {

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

// The scheduler's cores are those of whole nodes, and not of any rank.
void add_resources(const Query& query, const auto& add) {
    const Allocation allocation = allocation_of(query.run());
    for (const ProcessGroup& group : process_groups(query)) {
        const CoreUse use = !query.ranks.empty() || query.by == table::By::rank
                                ? core_use(query.analysis, group.processes)
                                : allocated_use(query.analysis, group.processes, allocation,
                                                query.by == table::By::node ? 1 : allocation.nodes);
        const Peak peak = highest_resident(group.processes);
        add(group.where, {{"cores", only_if(use.cores > 0, integer(use.cores))},
                          {"cores_used", use.used},
                          {"threads", integer(use.threads)},
                          {"memory_bytes", only_if(peak.bytes > 0, integer(peak.bytes))},
                          {"memory_estimated", peak.is_estimated}});
    }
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
                       time_column("io_s", "io_estimated"),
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
                       flag_column("io_estimated"),
                       hidden({"stepped_down"}),
                       {"imported_from"},
                       count_column("workers"),
                       count_column("cores"),
                       {"cores_used", Unit::number, Combine::sum},
                       count_column("threads"),
                       {"memory_bytes", Unit::bytes, Combine::sum, "memory_estimated"},
                       flag_column("memory_estimated")}};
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
    job[shape.position("stepped_down")] = text_or_null(stepped_down_probes(run));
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
                 {"compute_estimated", false},
                 {"io_estimated", false}});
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
    const Overhead overhead(query.analysis);
    std::set<size_t> nodes;
    for (const RankTime& rank : query.rank_times()) {
        const table::Where where = query.where(*rank.process);
        const bool is_new_node = nodes.insert(rank.process->segment->node_number).second || query.by >= table::By::rank;
        add(where, {{"ranks", integer(1)},
                    {"nodes", only_if(coverage.has_nodes, integer(is_new_node))},
                    {"measuring_s", only_if(coverage.has_overhead, overhead.of(rank))}});
        if (rank.role == ProcessRole::worker) add(where, {{"workers", integer(1)}});
        if (overview.mpi_is_unmeasured) continue;
        const MpiSplit split = split_of(query.analysis, rank);
        const bool has_untimed_files = loss_of(*rank.process, schema::Loss::stepped_down_io) != 0;
        add(where,
            {{"compute_s", seconds(rank.on_cpu())},
             {"blocked_s", only_if(rank.has_off_cpu, seconds(rank.blocked))},
             {"queued_s", only_if(rank.has_off_cpu, seconds(rank.queued))},
             {"gpu_wait_s", only_if(rank.has_off_cpu && !has_unmeasured_gpu(*rank.process), seconds(rank.gpu_wait))},
             {"off_cpu_estimated", rank.is_off_cpu_estimated},
             {"compute_estimated", rank.is_off_cpu_estimated || rank.has_untimed_polls || has_untimed_files},
             {"io_estimated", has_untimed_files},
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
    if (coverage.has_scheduling && query.by != table::By::thread) add_resources(query, add);
    Table result = grouping.finish({});
    if (is_whole_job && run.end && run.range.is_all()) add_launchers_account(result, coverage, *run.end);
    const Steps& steps = query.analysis.steps();
    const auto add_fixed = [&](Column column, const Value& value) {
        result.derive(std::move(column), [&](const Row& /*row*/) { return only_if(steps.total != 0, value); });
    };
    add_fixed({"steps", Unit::count, Combine::latest, "steps_estimated"}, steps.count);
    add_fixed({"step_s", Unit::seconds, Combine::latest, "steps_estimated"}, number_or_null(steps.step_s));
    add_fixed(hidden(fixed("setup_s")), steps.total != 0 ? seconds(steps.ranks.front().marks.front().time) : 0);
    add_fixed(flag_column("steps_estimated"), steps.is_guess);
    const bool is_known = coverage.has_overhead && overview.wall > 0;
    const double share = is_known ? overhead.share_of_wall() : 0;
    result.derive(hidden({"measuring_share", Unit::share}),
                  [&](const Row& /*row*/) { return only_if(is_known, share); });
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
