// The tables `processes` and `threads`.
#include <array>

#include "analysis/columns.hpp"
#include "analysis/threads/worker_groups.hpp"

namespace parscope::analysis::tables {

Table processes(const Query& query) {
    const model::Coverage& coverage = query.run().coverage;
    Table result{.columns = {{"node"},
                             id_column("pid"),
                             hidden(id_column("parent_pid")),
                             {"name"},
                             world_column(query.run()),
                             id_column("rank"),
                             time_column("start_s"),
                             time_column("end_s"),
                             id_column("exit_code"),
                             id_column("signal"),
                             time_column("user_s"),
                             time_column("system_s"),
                             bytes_column("peak_rss_bytes"),
                             {"role"}},
                 .order = {{"start_s"}}};
    for (const Process& process : query.run().processes) {
        if (!query.ranks.empty() && !query.includes(process)) continue;
        const format::Process& facts = process.facts;
        result.rows.push_back({process.segment->node.name, facts.pid == 0 ? Value() : integer(facts.pid),
                               only_if(coverage.has_scheduling, integer(facts.parent_pid)), facts.name,
                               integer_or_null(process.world), integer_or_null(process.rank),
                               only_if(coverage.has_times, seconds(facts.started_ns)),
                               only_if(coverage.has_times && facts.ended_ns != model::never, seconds(facts.ended_ns)),
                               integer_or_null(facts.exit_code), facts.signal == 0 ? Value() : integer(facts.signal),
                               only_if(coverage.has_cpu_times, seconds(facts.user_ns)),
                               only_if(coverage.has_cpu_times, seconds(facts.system_ns)),
                               only_if(coverage.has_peak_rss, integer(facts.peak_rss_bytes)),
                               text_or_null(role_name(query.analysis.overview, process))});
    }
    return result;
}

Table threads(const Query& query) {
    const model::Coverage& coverage = query.run().coverage;
    constexpr std::array samplers = {"none", "perf_event", "cpu_timer", "counter", "cpu_timer"};
    const Profile& profile = query.analysis.profile();
    const bool is_each = query.by == table::By::nothing || query.by == table::By::thread;
    table::Grouping grouping = query.grouping(
        {prose_column("name"), time_column("wall_s"), time_column("sampled_s"), time_column("kernel_s"),
         time_column("off_cpu_s"), time_column("not_measured_s"), time_column("queued_s"), count_column("samples"),
         hidden(count_column("cut_stacks")), prose_column("cpus"), hidden(prose_column("sampler"))},
        {}, is_each ? table::By::thread : query.by);
    for (const Process* process : query.processes()) {
        for (const auto& [number, thread] : process->threads) {
            const format::Thread& facts = thread.facts;
            const Nanoseconds wall =
                process->selected(Range{facts.started_ns, facts.ended_ns}.within(process->life())).length();
            const std::vector<Sample>& samples = profile.of(*process, number);
            Nanoseconds weight = 0;
            int64_t count = 0;
            for (const Sample& sample : samples) {
                weight += profile.weighs_time ? sample.weight : 0;
                count += sample.count;
            }
            // Of a thread that did not end by itself, the kernel's account may be older than the last samples.
            const Nanoseconds kernel = std::clamp<Nanoseconds>(facts.system_ns, 0, wall);
            const bool is_account_final =
                facts.ended_ns < process->last_seen() || (number == 0 && process->facts.exit_code);
            const Nanoseconds cpu = std::clamp(
                std::max(facts.cpu_ns.value_or(0), is_account_final ? Nanoseconds(0) : weight), kernel, wall);
            const Nanoseconds sampled =
                coverage.has_scheduling ? std::clamp<Nanoseconds>(weight, 0, cpu - kernel) : weight;
            const Nanoseconds off_cpu = facts.cpu_ns ? wall - cpu : Nanoseconds(0);
            const auto text = [&](const std::string& own) {
                return is_each && process->is_rank ? text_or_null(own) : Value();
            };
            const auto scheduled = [&](Nanoseconds time) { return only_if(coverage.has_scheduling, seconds(time)); };
            grouping.add(
                query.where(*process, number),
                {text(facts.name), only_if(coverage.has_times, seconds(wall)),
                 only_if(coverage.has_scheduling || (coverage.has_samples && profile.weighs_time), seconds(sampled)),
                 scheduled(kernel), scheduled(off_cpu), scheduled(wall - sampled - kernel - off_cpu),
                 scheduled(std::clamp<Nanoseconds>(facts.queued_ns, 0, off_cpu)), only_if(coverage.has_samples, count),
                 only_if(coverage.has_overhead, integer(std::ranges::count(samples, false, &Sample::is_whole))),
                 text(facts.cpus),
                 only_if(coverage.has_overhead,
                         text(samplers.at(static_cast<size_t>(facts.sampling) % samplers.size())))});
        }
    }
    return grouping.finish({});
}

constexpr table::TableMeaning about_threads{
    .rows =
        "A row for each thread, or with `--by rank` or `--by node` their sums. The kernel's account is whole for the "
        "thread that ends its process. For the others it may lack their last few seconds.",
    .columns = {meanings::world,
                meanings::rank,
                meanings::thread,
                {"name", "text", "The thread's name, as the kernel has it."},
                {"wall_s", "seconds", "Its life: `sampled_s` + `kernel_s` + `off_cpu_s` + `not_measured_s`."},
                {"sampled_s", "seconds", "The CPU time in user mode that its samples stand for."},
                {"kernel_s", "seconds", "Its CPU time in the kernel, which is not sampled."},
                {"off_cpu_s", "seconds", "The time in which it did not run."},
                {"queued_s", "seconds", "The part of `off_cpu_s` in which it was ready to run, and waited for a CPU."},
                {"not_measured_s", "seconds", "The rest, such as CPU time that no sample stands for."},
                {"samples", "count", "Its samples."},
                {"cut_stacks", "count", "Those whose stack trace does not reach the outermost frame."},
                {"cpus", "text", "Its CPU affinity: the logical CPUs that it may run on."},
                {"sampler", "text",
                 "The source of samples that it had last: `perf_event`, `cpu_timer`, `counter` with `--sample-on`, or "
                 "`none`."}}};

constexpr table::TableMeaning about_processes{
    .rows = "A row for each process of the job, with launchers and scripts, in the order of their starting.",
    .columns = {meanings::node,
                meanings::world,
                meanings::rank,
                {"pid", "id", "Its process id. In a container that has a collector of its own, it is the container's."},
                {"parent_pid", "id", "Its parent's."},
                {"name", "text", "Its program, or under Python or Julia its script or module."},
                {"role", "text",
                 "Its part in the job. It is null for a script's steps outside the launcher.\n"
                 "`worker`: it belongs to a pool.\n"
                 "`parent`: it started a pool.\n"
                 "`helper`: it serves the parent, as `multiprocessing`'s resource tracker and fork server do.\n"
                 "`launcher`: it started the ranks, or a pool's parent.\n"
                 "`rank`: it is any other rank.\n"
                 "`child`: a rank started it, and it counts under that rank."},
                {"start_s", "seconds", "When it began."},
                {"end_s", "seconds", "When it ended. It is null while it runs, and if its end was not seen."},
                {"exit_code", "id", "Its exit status. It is null unless it exited."},
                {"signal", "id", "The signal that killed it, if one did."},
                {"user_s", "seconds", "Its CPU time in user mode."},
                {"system_s", "seconds", "Its CPU time in the kernel."},
                {"peak_rss_bytes", "bytes", "Its peak resident size (RSS), with parscope's own part."}}};

const DeclaredTable threads_table({.name = "threads",
                                   .description = "Each thread's wall time: sampled, in the kernel, or off the CPU",
                                   .about = about_threads,
                                   .make = threads,
                                   .takes_by = true,
                                   .on_page = {Page::cpus}});

const DeclaredTable processes_table({.name = "processes",
                                     .description = "Every process of the job, launchers included",
                                     .about = about_processes,
                                     .make = processes,
                                     .on_page = {Page::usage}});

}  // namespace parscope::analysis::tables
