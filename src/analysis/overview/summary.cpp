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

constexpr table::TableMeaning about_summary{
    .rows =
        "One row for the whole job, or with `--by` for each node or rank.\n\n"
        "`compute_s`, `mpi_s`, `io_s`, `blocked_s`, `queued_s` and `gpu_wait_s` add up to the ranks' time from "
        "`MPI_Init` to `MPI_Finalize`, without those two calls. Without MPI they add up to the processes' lives. Of a "
        "rank's threads, the one that is in MPI longest stands for it. A pool's parent that only waits for its workers "
        "is left out of these times and of `ranks`. An imported run has null for whatever its source lacks.",
    .columns =
        {{"command", "text", "The command line, with secrets masked."},
         {"status", "text",
          "How the job ended. It is null for an imported run without exit codes.\n"
          "`running`: it has not ended.\n"
          "`finished`: it exited with 0.\n"
          "`failed`: it exited with another code, or called `MPI_Abort`.\n"
          "`killed`: a signal ended it, or it fell silent."},
         {"exit_code", "id", "The job's exit status. It is null while the job runs, and if its end was not recorded."},
         {"ranks", "count", "The ranks that were measured, in all worlds."},
         {"nodes", "count", "The nodes that they ran on."},
         {"wall_s", "seconds",
          "The wall time of the whole job, as `time` would give it: `launch_s` + `mpi_span_s` + `exit_s`. Of an "
          "imported run it is the recording's length."},
         {"launch_s", "seconds",
          "The start-up time, until the first rank returns from `MPI_Init`. It is null without MPI."},
         {"mpi_span_s", "seconds",
          "From then until the last rank enters `MPI_Finalize` or `MPI_Abort`. This is the time that most profilers "
          "report. It is null without MPI."},
         {"exit_s", "seconds", "From then until the job's end. It is null without MPI."},
         {"user_s", "seconds", "CPU time in user mode. For the whole job it includes launchers and scripts."},
         {"system_s", "seconds", "CPU time in the kernel, of the same processes."},
         {"mpi_s", "seconds", "Time in MPI calls: `wait_s` + `transfer_s` + `other_mpi_s`."},
         {"file_system_s", "seconds",
          "The part of `transfer_s` that MPI-IO spent in the file system. The bars and the table `breakdown` show it "
          "as file I/O."},
         {"peak_rss_bytes", "bytes", "The peak resident size (RSS) of the largest process, with parscope's own part."},
         {"measuring_s", "seconds",
          "The overhead: the time that the ranks spent on being measured. The run measures that itself."},
         {"measuring_share", "share",
          "The overhead of the whole job: the share of `wall_s` that it lost by being measured. It is the same in "
          "every row. The screen calls it the measurement overhead."},
         {"stepped_down", "text",
          "The probes that timed only some of the program's tiny calls, to keep their overhead low. Their counts stay "
          "exact. It is null if none did."},
         {"imported_from", "text",
          "The tool and the recording that an imported run was made from. It is null for a measured run."},
         {"workers", "count", "Without MPI, the processes that belong to a pool. It is null if there is no pool."},
         {"cores", "count",
          "The cores that the scheduler gave the job, or else those in the ranks' CPU affinity. The hardware threads "
          "of one core count once."},
         {"cores_used", "number", "The CPUs that the ranks kept busy on average. Spinning in MPI counts as busy."},
         {"threads", "count",
          "The threads at work at one time, summed over ranks: each rank, each member of an OpenMP team, and any "
          "thread that wanted a CPU for a fifth of its life. More of them than CPUs is oversubscription."},
         {"memory_bytes", "bytes", "The peak of the ranks' resident memory on each node, summed over nodes."},
         {"steps", "count", "The time steps or iterations that parscope found. It is null if it found none."},
         {"step_s", "seconds", "The time of one step."},
         {"setup_s", "seconds", "When the first step began, and so how long the set-up took."},
         {"estimated", "flag",
          "`mpi_s` is an estimate, because only some of the failed polls or tiny local calls were timed."},
         meanings::wait_estimated,
         meanings::off_cpu_estimated,
         {"compute_estimated", "flag", "`compute_s` is an estimate, because one of the other parts is."},
         {"io_estimated", "flag", "`io_s` is an estimate, because only some of the tiny file calls were timed."},
         {"memory_estimated", "flag",
          "`memory_bytes` is an estimate, as it is wherever several processes share a node."},
         meanings::steps_estimated},
    .shared = meanings::time_parts};

const DeclaredTable summary_table(
    {.name = "summary",
     .description = "The job as a whole",
     .about = about_summary,
     .make = summary,
     .basis = Basis::waiting,
     .takes_by = true,
     .on_page = {.page = Page::main, .length = Length::whole, .has_node_view = true},
     .gauges = {"",
                "exit_code,ranks,nodes,wall_s,launch_s,mpi_span_s,exit_s,user_s,system_s,compute_s,mpi_s,"
                "wait_s,transfer_s,io_s,file_system_s,blocked_s,queued_s,gpu_wait_s,peak_rss_bytes,estimated,wait_"
                "estimated"}});

}  // namespace parscope::analysis::tables
