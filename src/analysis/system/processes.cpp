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

const DeclaredTable threads_table({.name = "threads",
                                   .description = "Each thread's wall time: sampled, in the kernel, or off the CPU",
                                   .make = threads,
                                   .takes_by = true,
                                   .on_page = {Page::cpus}});

const DeclaredTable processes_table({.name = "processes",
                                     .description = "Every process of the job, launchers included",
                                     .make = processes,
                                     .on_page = {Page::usage}});

}  // namespace parscope::analysis::tables
