#include "analysis/system/cores.hpp"

#include <set>

#include "analysis/system/cpu_list.hpp"
#include "analysis/threads/teams.hpp"
#include "analysis/threads/worker_groups.hpp"
#include "schema/blocking.hpp"

namespace parscope::analysis {
namespace {

// A thread that waits for a lock or a CPU wants a core too.
std::vector<Range> lives_at_work(const Overview& overview, const Process& process) {
    constexpr int64_t min_duty = 5;  // it wants one for a fifth of its life
    const RankTime* rank = rank_time_of(overview, process);
    std::set<uint32_t> in_teams;
    if (rank != nullptr && (process.facts.mpi || rank->role == ProcessRole::worker)) in_teams.insert(rank->thread);
    for (const TeamPart& part : team_parts(process))
        if (part.threads > 1) in_teams.insert(part.thread);
    std::map<uint32_t, Nanoseconds> at_locks;
    for (const auto& call : process.metrics<schema::BlockingCall>())
        if (call.kind == "lock" || call.kind == "gil") at_locks[call.thread.value_or(0)] += call.time;
    std::vector<Range> lives;
    for (const auto& [number, thread] : process.threads) {
        const format::Thread& facts = thread.facts;
        const Range life = process.life().within({facts.started_ns, facts.ended_ns});
        const Nanoseconds wanted = facts.cpu_ns.value_or(0) + facts.queued_ns + at_locks[number];
        if (in_teams.contains(number) || wanted * min_duty > process.selected(life).length()) lives.push_back(life);
    }
    return lives;
}

// The most that overlap for a twentieth of the time that any lasts.
int most_at_once(const std::vector<Range>& lives) {
    std::map<Nanoseconds, int> changes;
    for (const Range life : lives) {
        if (life.length() == 0) continue;
        changes[life.from]++;
        changes[life.to]--;
    }
    std::map<int, Nanoseconds, std::greater<>> lengths;
    Nanoseconds all = 0;
    Nanoseconds last = 0;
    int count = 0;
    for (const auto& [time, change] : changes) {
        if (count > 0) lengths[count] += time - last;
        if (count > 0) all += time - last;
        count += change;
        last = time;
    }
    Nanoseconds so_far = 0;
    for (const auto& [at_once, length] : lengths)
        if ((so_far += length) * 20 >= all) return at_once;
    return 0;
}

CoreUse use_of_node(const Overview& overview, const std::vector<const Process*>& processes) {
    // What MPI_Init took since the snapshot before it would swamp a brief span. Then the whole life stands for that.
    constexpr Nanoseconds min_span = 100'000'000;
    const bool is_brief = overview.mpi_span && *overview.mpi_span < std::min(min_span, overview.wall / 2);
    std::set<std::string> bindings;
    std::vector<Range> lives;
    Range span = model::no_range;
    Nanoseconds busy = 0;
    for (const Process* process : processes) {
        const RankTime* rank = rank_time_of(overview, *process);
        span.widen(rank != nullptr && !is_brief ? rank->span : process->life());
        busy += process->facts.user_ns + process->facts.system_ns;
        for (const auto& [number, thread] : process->threads) {
            bindings.insert(thread.facts.cpus);
            if (!is_brief) busy -= thread.cpu_before_mpi;
        }
        std::ranges::copy(lives_at_work(overview, *process), std::back_inserter(lives));
    }
    const std::vector<uint32_t>& core_of = processes.front()->segment->node.cores;
    std::set<int> cpus;
    std::set<uint32_t> cores;
    for (const std::string& list : bindings) cpus.merge(cpus_in(list, core_of.size()));
    for (const int cpu : cpus) cores.insert(core_of[cpu]);
    CoreUse use{static_cast<int>(cores.size()), static_cast<int>(cpus.size()), std::max(most_at_once(lives), 1)};
    // Its CPU time has a little from before and after the span.
    if (const Nanoseconds length = std::min(span.length(), overview.wall); length > 0)
        use.used = std::clamp(seconds(busy) / seconds(length), 0.0,
                              1.0 * (use.cpus > 0 ? std::min(use.cpus, use.threads) : use.threads));
    return use;
}

int hardware_threads_a_core(const Run& run) {
    if (run.segments.empty() || run.segments.front().node.cores.empty()) return 1;
    const std::vector<uint32_t>& cores = run.segments.front().node.cores;
    return static_cast<int>(std::ranges::count(cores, cores.front()));
}

}  // namespace

std::map<size_t, std::vector<const Process*>> on_nodes(std::span<const Process* const> processes) {
    std::map<size_t, std::vector<const Process*>> nodes;
    for (const Process* process : processes) nodes[process->segment->node_number].push_back(process);
    return nodes;
}

CoreUse core_use(const Analysis& analysis, const std::vector<const Process*>& processes) {
    CoreUse sum;
    for (const auto& [node, own] : on_nodes(processes)) {
        const CoreUse use = use_of_node(analysis.overview, own);
        sum = {sum.cores + use.cores, sum.cpus + use.cpus, sum.threads + use.threads, sum.used + use.used};
    }
    return sum;
}

// A scheduler's CPU is a core at one centre, and a hardware thread at another. The bindings may tell which.
CoreUse allocated_use(const Analysis& analysis, const std::vector<const Process*>& processes,
                      const Allocation& allocation, int nodes) {
    CoreUse use = core_use(analysis, processes);
    if (!allocation.cpus) return use;
    use.cpus = std::max(static_cast<int>(int64_t{*allocation.cpus} * nodes / allocation.nodes), 1);
    use.cores = std::clamp(use.cores, (use.cpus - 1) / hardware_threads_a_core(analysis.run) + 1, use.cpus);
    return use;
}

Layout layout_of(const Analysis& analysis) {
    Layout layout{.nodes = 0, .tasks = 0};
    bool shares_cores = false;
    for (const auto& [node, processes] : on_nodes(Query{analysis}.processes())) {
        std::vector<Range> ranks;
        int widest = 1;
        for (const Process* process : processes) {
            if (!process->facts.mpi) continue;
            ranks.push_back(process->life());
            widest = std::max(widest, use_of_node(analysis.overview, {process}).threads);
        }
        const CoreUse use = use_of_node(analysis.overview, processes);
        const int tasks = std::max(most_at_once(ranks), 1);
        layout.nodes++;
        layout.tasks += tasks;
        layout.tasks_a_node = std::max(layout.tasks_a_node, tasks);
        layout.threads_a_task = std::max({layout.threads_a_task, widest, (use.threads - 1) / tasks + 1});
        shares_cores |= use.threads > use.cores && use.threads <= use.cpus;
    }
    layout.has_hardware_threads = hardware_threads_a_core(analysis.run) > 1 && !shares_cores;
    return layout.nodes > 0 ? layout : Layout();
}

}  // namespace parscope::analysis
