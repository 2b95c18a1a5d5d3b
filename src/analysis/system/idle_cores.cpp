// The rule about cores that the job had and did not use.
#include <fmt/core.h>

#include "analysis/memory/resident.hpp"
#include "analysis/rules.hpp"
#include "analysis/system/cores.hpp"
#include "analysis/system/request.hpp"
#include "analysis/system/settings.hpp"
#include "analysis/threads/teams.hpp"
#include "schema/gpu.hpp"
#include "schema/memory.hpp"

namespace parscope::analysis::rules {
namespace {

using table::counted;

// A rank's mean time in parallel regions that are long enough to gain from more threads.
double time_in_long_regions(const Evidence& evidence, const Layout& layout) {
    const int threads = layout.threads_a_task;
    constexpr double min_work = 50e-6;
    double time = 0;
    for (const RankTime& rank : evidence.ranks)
        for (const TeamPart& part : team_parts(*rank.process))
            if (!part.is_nested && part.threads == threads && part.time * threads >= min_work * part.calls)
                time += std::max(part.time - part.in_mpi, 0.0) / layout.tasks;
    return std::min(time, evidence.span);
}

bool is_rest_free(const model::Segment& segment, const CoreUse& use) {
    const auto cpus = static_cast<double>(segment.node.cores.size());
    const double life = std::max(seconds(segment.last_snapshot - segment.first_snapshot), 1e-3);
    return cpus - seconds(segment.load.busy_ns) / life >= 0.4 * (std::min<double>(use.cores, cpus) - use.threads);
}

// A job may leave a node's cores idle to have more memory for each rank.
bool needs_their_memory(const std::vector<const Process*>& processes) {
    const model::Segment& segment = *processes.front()->segment;
    const std::vector<const Process*> known = with_usage(processes);
    return std::ranges::any_of(segment.metrics<schema::MemoryLimit>(), [&](const auto& shared) {
        return shared.kind == "node" && resident_peak(known).bytes > static_cast<double>(shared.limit) / 2;
    });
}

}  // namespace

// Without an allocation, cores are there for others too. Only a single rank that runs parallel regions wants them.
Findings idle_cores(const Evidence& evidence) {
    constexpr double max_share = 0.6;
    constexpr double min_span = 0.1;
    constexpr double efficiency = 0.9;
    const Analysis& analysis = evidence.query.analysis;
    const std::vector<const Process*> processes = evidence.query.processes();
    if (!evidence.query.ranks.empty() || !evidence.run.range.is_all() || evidence.span < min_span ||
        processes.empty() || !evidence.run.coverage.has_scheduling)
        return {};
    const Allocation allocation = allocation_of(evidence.run);
    const bool is_allocated = allocation.cpus || allocation.scheduler == Scheduler::flux;
    if (!is_allocated && evidence.ranks.size() > 1 && (evidence.run.has_mpi || !analysis.overview.groups.empty()))
        return {};
    if (!is_all_measured(analysis, allocation) ||
        std::ranges::any_of(processes, [](const Process* one) { return one->last<schema::GpuState>() != nullptr; }))
        return {};
    CoreUse use = allocated_use(analysis, processes, allocation, allocation.nodes);
    const int bound_to = core_use(analysis, {evidence.ranks.front().process}).cores;
    if (!is_allocated) {
        // A launcher may have bound the rank to fewer than it had itself.
        std::vector<const Process*> all;
        for (const Process& process : evidence.run.processes) all.push_back(&process);
        use.cores = core_use(analysis, all).cores;
    }
    if (use.threads > max_share * use.cores) return {};
    bool are_free = true;
    for (const auto& [node, own] : on_nodes(processes)) {
        if (is_allocated && needs_their_memory(own)) return {};
        are_free &=
            is_rest_free(*own.front()->segment, is_allocated ? allocated_use(analysis, own, allocation, 1) : use);
    }
    // Other commands of the job may have used them.
    if (is_allocated && !are_free) return {};

    const Layout layout = layout_of(analysis);
    const int wanted = static_cast<int>(int64_t{use.cores} * layout.nodes / allocation.nodes) / layout.tasks;
    const double in_regions = time_in_long_regions(evidence, layout);
    const bool wants_threads = wanted > layout.threads_a_task && in_regions >= evidence.span / 2;
    if (!is_allocated && (!wants_threads || layout.threads_a_task > 1)) return {};
    const std::string title = fmt::format("The job leaves {} of {} cores idle", use.cores - use.threads, use.cores);
    const std::string had = fmt::format(
        "It has only {} at work{}.", counted(use.threads, "thread"),
        !is_allocated && bound_to < use.cores ? ", which its launcher has bound to " + counted(bound_to, "core") : "");
    if (!wants_threads) {
        const std::string option = cores_option(allocation, layout);
        return {{title, had,
                 fmt::format("Start more {}. Or, if no other command of the job needs those cores, ask for {}.",
                             evidence.run.has_mpi ? "ranks" : "threads or processes", option)}};
    }
    const std::string binding =
        fmt::format(fmt::runtime(launcher_of(evidence.run, *evidence.ranks.front().process).cores_a_rank), wanted);
    return {
        {title, had + " Most of its time is in OpenMP's parallel regions, which could use the rest.",
         fmt::format("{} OMP_NUM_THREADS={}{}.", are_free ? "Set" : "When other work leaves them free, set", wanted,
                     bound_to >= wanted || binding.empty() ? "" : ", and give each rank that many cores: " + binding),
         are_free ? std::optional(efficiency * in_regions * (1 - 1.0 * layout.threads_a_task / wanted))
                  : std::nullopt}};
}

const DeclaredRule idle_cores_rule({"idle_cores", idle_cores, "request", "the cores", 95});

}  // namespace parscope::analysis::rules
