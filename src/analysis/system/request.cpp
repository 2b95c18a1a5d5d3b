#include "analysis/system/request.hpp"

#include <fmt/core.h>

#include <cmath>

#include "analysis/columns.hpp"
#include "analysis/gpu/devices.hpp"
#include "analysis/io/use.hpp"
#include "analysis/memory/resident.hpp"
#include "analysis/overview/losses.hpp"
#include "analysis/system/cores.hpp"
#include "analysis/table/rows.hpp"
#include "schema/memory.hpp"

namespace parscope::analysis {

bool is_all_measured(const Analysis& analysis, const Allocation& allocation) {
    const Run& run = analysis.run;
    const auto has_missed = [](const std::vector<format::Loss>& losses) {
        return std::ranges::any_of(losses, [](const format::Loss& loss) { return loss.name.starts_with("missed_"); });
    };
    // Without MPI, nothing says how many processes there are on the job's other nodes.
    return !analysis.overview.ranks.empty() && (run.has_mpi || allocation.nodes == std::ssize(run.nodes)) &&
           has_all_ranks(run) && tables::gaps_in(analysis).empty() &&
           std::ranges::none_of(run.processes, [&](const Process& one) { return has_missed(one.facts.losses); }) &&
           std::ranges::none_of(run.segments, [&](const model::Segment& one) { return has_missed(one.losses); });
}

namespace tables {
namespace {

constexpr double mebibyte = 1 << 20;

struct Need {
    std::optional<double> had;
    std::optional<double> used;
    std::optional<double> advised;
    std::string option;
    std::string why;
    bool is_guess = false;
};

struct Asking {
    const Analysis& analysis;
    Allocation allocation = allocation_of(analysis.run);
    Layout layout = layout_of(analysis);
    std::vector<const Process*> processes = Query{analysis}.processes();
    bool is_whole = is_all_measured(analysis, allocation);

    // A program may answer the scheduler's signal by saving its state and exiting with 0.
    bool has_finished =
        analysis.overview.status == Status::finished && (!analysis.run.end || analysis.run.end->stopped_by == 0);

    // Why what it used is no measure of what it needs. Empty if it is one.
    std::string doubt() const {
        return !analysis.run.range.is_all() ? "Only a part of the run was chosen."
               : !has_finished              ? "The job has not finished successfully, and may need more."
               : !is_whole                  ? "Not every process was measured."
                                            : "";
    }
};

double rounded_up(double amount, double step) { return std::ceil(amount / step) * step; }

Need cores_needed(const Asking& asking) {
    const CoreUse use = allocated_use(asking.analysis, asking.processes, asking.allocation, asking.allocation.nodes);
    Need need{.used = use.used, .why = asking.doubt()};
    if (use.cores > 0) need.had = use.cores;
    if (!need.why.empty()) return need;
    const int threads = asking.layout.tasks * asking.layout.threads_a_task;
    const bool shares_cores = threads > use.cores && threads <= use.cpus;
    need.advised = shares_cores ? use.cores : threads;
    need.option = cores_option(asking.allocation, asking.layout);
    need.why = shares_cores ? "Its threads share the cores' hardware threads." : "One for each thread at work.";
    return need;
}

// In bytes. Each is the most of any node.
struct NodeMemory {
    double seen = 0;
    double bound = 0;     // with as many tasks as the fullest node has
    double in_group = 0;  // by the kernel's account of the job, which counts shared pages once
    std::optional<double> limit;
    std::optional<double> installed;
    bool was_killed = false;
};

// A peak may lie between two snapshots, so each process is taken to hold its own peak for all its life.
double bound_on_memory(const std::vector<const Process*>& processes) {
    std::map<Nanoseconds, double> changes;
    for (const Process* process : processes) {
        const double peak =
            static_cast<double>(process->facts.swapped_bytes) +
            (process->first<schema::Usage>() != nullptr ? own_peak(*process)
                                                        : static_cast<double>(process->facts.peak_rss_bytes));
        changes[process->facts.started_ns] += peak;
        changes[std::max(process->facts.ended_ns, process->facts.started_ns + 1)] -= peak;
    }
    double held = 0;
    double most = 0;
    for (const auto& [time, change] : changes) most = std::max(most, held += change);
    return most;
}

NodeMemory memory_of_nodes(const Asking& asking) {
    const Run& run = asking.analysis.run;
    NodeMemory memory;
    std::vector<const Process*> all;
    for (const Process& process : run.processes) all.push_back(&process);
    // Files in /dev/shm, and on some nodes in /tmp, count against the job's memory.
    std::map<size_t, double> in_files;
    for (const io::Use& use : io::uses_of(Query{asking.analysis}))
        if (use.disk != nullptr && use.disk->type == "tmpfs")
            in_files[use.process.segment->node_number] += static_cast<double>(use.file.written_bytes);
    for (auto& [node, own] : on_nodes(all)) {
        const auto tasks = std::ranges::count_if(own, [](const Process* one) { return one->facts.mpi.has_value(); });
        const double fuller = tasks > 0 ? std::max(asking.layout.tasks_a_node / static_cast<double>(tasks), 1.0) : 1;
        memory.bound = std::max(memory.bound, fuller * (bound_on_memory(own) + in_files[node]));
        std::erase_if(own, [](const Process* one) { return !one->rank; });
        memory.seen = std::max(memory.seen, resident_peak(with_usage(own)).bytes);
    }
    const std::string number = asking.allocation.job.substr(0, asking.allocation.job.find('.'));
    for (const model::Segment& segment : run.segments) {
        for (const auto& shared : segment.metrics<schema::MemoryLimit>()) {
            const auto limit = static_cast<double>(shared.limit);
            std::optional<double>& least = shared.kind == "node" ? memory.installed : memory.limit;
            least = std::min(least.value_or(limit), limit);
            memory.was_killed |= shared.kills > 0 && !asking.has_finished;
            if (!number.empty() &&
                (shared.name.find(number) != std::string::npos || shared.name.find("slurm") != std::string::npos))
                memory.in_group = std::max(memory.in_group, static_cast<double>(shared.most_used));
        }
    }
    if (asking.allocation.node_bytes) memory.limit = asking.allocation.node_bytes;
    return memory;
}

Need memory_needed(const Asking& asking) {
    constexpr double margin = 1.2;
    constexpr double for_parscope = 64 * mebibyte;  // the collector, and the summary
    const NodeMemory memory = memory_of_nodes(asking);
    Need need{.had = memory.limit ? memory.limit : memory.installed, .why = asking.doubt()};
    if (memory.seen > 0) need.used = std::max(memory.seen, memory.in_group);
    double bytes = margin * std::max({memory.bound, memory.seen, memory.in_group}) + for_parscope;
    if (memory.was_killed && memory.limit && asking.analysis.run.range.is_all()) {
        bytes = std::max(bytes, 2 * *memory.limit);
        need.is_guess = true;
        need.why = "It was killed for lack of memory. How much more it needs is unknown.";
    } else if (!need.why.empty() || !need.used) {
        return need;
    } else if (need.had && bytes > *need.had && memory.in_group > 0 && margin * memory.in_group < *need.had) {
        need.advised = need.had;
        need.why = "As much as it had. Its processes share pages, so their peaks add up to more.";
        return need;
    } else {
        need.why = "The sum of its processes' peaks on the fullest node, plus 20%.";
    }
    const double mebibytes = rounded_up(bytes / mebibyte, bytes < 4000 * mebibyte ? 50 : 1024);
    if (memory.installed && mebibytes * mebibyte > *memory.installed) {
        need.why = "With a margin it needs more than such a node has. Ask for all of its memory, or for more nodes.";
        return need;
    }
    need.advised = mebibytes * mebibyte;
    need.option = memory_option(asking.allocation, asking.layout, std::llround(mebibytes));
    return need;
}

// Of a job that has not finished, from its progress.
std::optional<double> expected_end(const Analysis& analysis) {
    const table::Rows tasks(table_kind("progress")(Query{analysis}));
    std::optional<double> end;
    for (size_t i = 0; i < tasks.size(); i++)
        for (const char* column : {"end_s", "latest_end_s"})
            if (tasks.has_column(column) && tasks.has(column, i) && tasks.number("estimated", i) != 0)
                end = std::max(end.value_or(0), tasks.number(column, i));
    return end;
}

Need time_needed(const Asking& asking) {
    constexpr double margin = 1.3;
    const Allocation& allocation = asking.allocation;
    const double wall = seconds(asking.analysis.overview.wall);
    Need need{.had = allocation.time_limit, .used = wall, .why = asking.doubt()};
    if (!asking.analysis.run.range.is_all()) return need;
    double time = margin * (allocation.seconds_before + wall);
    if (asking.has_finished && (asking.is_whole || asking.analysis.run.end)) {
        need.why = allocation.seconds_before >= 10
                       ? fmt::format("The wall time and the {} before this command, plus 30% and a minute.",
                                     table::format_duration(allocation.seconds_before))
                       : "The wall time, plus 30% and a minute.";
    } else if (const std::optional<double> end = asking.has_finished ? std::nullopt : expected_end(asking.analysis)) {
        time = std::max({time, margin * (allocation.seconds_before + *end), need.had.value_or(0) - 60});
        need.is_guess = true;
        need.why = "Projected from its progress so far, plus 30% and a minute.";
    } else {
        if (!asking.has_finished && need.had && allocation.seconds_before + wall > 0.9 * *need.had)
            need.why = "It needs more than it had. How much more is unknown.";
        return need;
    }
    const double minutes = rounded_up(time / 60 + 1, time < 1200 ? 1 : time < 7200 ? 5 : 15);
    need.advised = 60 * minutes;
    need.option = time_option(allocation, std::llround(minutes));
    return need;
}

// Only CUDA's work is measured.
bool may_hide_gpu_work(const Process& process) {
    if (const auto* gpus = process.last<schema::GpuState>()) return gpus->state != "measured";
    std::string paths;
    for (const auto& loaded : process.metrics<schema::Loaded>()) paths += loaded.paths;
    for (const auto& loaded : process.metrics<schema::LoadedLater>()) paths += loaded.paths;
    return std::ranges::any_of(
        std::array{"libcuda.", "libamdhip", "libhsa-runtime", "libze_", "libOpenCL", "libvulkan", "libEGL"},
        [&](const char* library) { return paths.find(library) != std::string::npos; });
}

Need gpus_needed(const Asking& asking) {
    std::map<std::string, int> working;
    int seen = 0;
    int used = 0;
    int most = 0;
    for (const Gpu& gpu : gpus_of(Query{asking.analysis})) {
        seen++;
        if (gpu.use().kernels + gpu.use().transfer_time == 0) continue;
        used++;
        most = std::max(most, ++working[gpu.node]);
    }
    if (seen == 0 && !asking.allocation.gpus) return {};
    Need need{.had = std::max(seen, asking.allocation.gpus.value_or(0)), .why = asking.doubt()};
    if (!asking.analysis.run.job.without.empty() ||
        std::ranges::any_of(asking.processes, [](const Process* one) { return may_hide_gpu_work(*one); })) {
        need.why = "Its work on GPUs may not all have been measured.";
        return need;
    }
    need.used = used;
    if (!need.why.empty()) return need;
    need.advised = used;
    need.option = gpus_option(asking.allocation, most);
    need.why = used == 0 ? "It used none." : "Those that had work.";
    return need;
}

}  // namespace

Table request(const Query& query) {
    const auto amount = [](std::string name, std::string estimated_if = {}) {
        return Column{std::move(name), Unit::number, Combine::latest, std::move(estimated_if)};
    };
    Table result{.columns = {{"resource"},
                             amount("had"),
                             amount("used"),
                             amount("advised", "estimated"),
                             {"unit"},
                             prose_column("option"),
                             prose_column("why"),
                             flag_column("estimated")}};
    const Asking asking{query.analysis};
    if (query.run().job.imported || asking.processes.empty()) {
        result.note = "This run does not record its job's allocation.";
        return result;
    }
    const auto value = [](std::optional<double> number) {
        return number && *number == std::floor(*number) && *number < 1e18 ? integer(*number) : number_or_null(number);
    };
    const auto add = [&](const char* resource, const char* unit, const Need& need) {
        result.rows.push_back({resource, value(need.had), value(need.used), value(need.advised), unit,
                               text_or_null(need.option), text_or_null(need.why), need.is_guess});
    };
    add("cores", "cores", cores_needed(asking));
    add("memory", "bytes", memory_needed(asking));
    add("time", "seconds", time_needed(asking));
    if (const Need gpus = gpus_needed(asking); gpus.had) add("gpus", "gpus", gpus);
    result.note = "For this command alone, with the same input. Memory is that of one node.";
    return result;
}

constexpr table::TableMeaning about_request{
    .rows =
        "A row for each resource, with what to ask the scheduler for next time. The advice is for this command alone, "
        "with the same input.",
    .columns = {{"resource", "text",
                 "What to ask for.\n"
                 "`cores`: of the whole job.\n"
                 "`memory`: of one node.\n"
                 "`time`: the time limit.\n"
                 "`gpus`: only if the job had any."},
                {"had", "number",
                 "What the job was given. Cores are as in the table `summary`. Memory is Slurm's amount, or else the "
                 "control group's limit, or else the node's. Time is the limit, if that is known. GPUs are those that "
                 "Slurm gave it, or that its ranks saw."},
                {"used", "number",
                 "What it used: the CPUs that were busy on average, the peak memory of the fullest node, the wall "
                 "time, or the GPUs that had work."},
                {"advised", "number",
                 "What to ask for. It is null where the run cannot tell: the job has not finished well, some of it was "
                 "not measured, only a part was chosen, or it needs more memory than such a node has.\n"
                 "Cores: one for each thread at work.\n"
                 "Memory: the sum of the processes' own peaks and their files in `tmpfs` on the fullest node, 20% "
                 "more, and 64 MiB for parscope. That errs on the high side. A job that fitted into its control group "
                 "with room to spare is never told to ask for more.\n"
                 "Time: the wall time, 30% more, and a minute. It includes the job's time before the command, if Slurm "
                 "23.02 or Torque tells that.\n"
                 "GPUs: those that had work."},
                {"unit", "text", "The unit of those three: `cores`, `bytes`, `seconds` or `gpus`."},
                {"option", "text",
                 "The options of Slurm, PBS, LSF or Flux that ask for it. It is null without a scheduler. On several "
                 "nodes, and with `--mem-per-cpu`, the option for memory includes those for the cores, since a node's "
                 "memory depends on its ranks."},
                {"why", "text", "What the advice rests on, or why there is none."},
                {"estimated", "flag",
                 "The advice is a guess, for a job that did not finish: twice the memory if it was killed for lack of "
                 "that, or the time to its end by its progress."}}};

const DeclaredTable request_table({.name = "request",
                                   .description = "Cores, memory, time and GPUs to ask for next time",
                                   .about = about_request,
                                   .make = request,
                                   .on_page = {Page::main},
                                   .keeps_note = true});

}  // namespace tables
}  // namespace parscope::analysis
