// Rules about where ranks and threads run.
#include <fmt/core.h>

#include "analysis/system/cpu_sharing.hpp"

namespace parscope::analysis::rules {
namespace {

using table::counted;
using table::format_duration;

bool shares_needlessly(const Crowd& crowd) {
    return crowd.is_too_many() && crowd.has_idle_core && crowd.has_one_thread_a_rank();
}

std::map<FunctionId, double> profile_of(const Evidence& evidence, const std::vector<RankTime>& ranks) {
    const Profile& profile = evidence.query.analysis.profile();
    std::map<FunctionId, double> mean;
    for (const RankTime& rank : ranks)
        for (const Sample& sample : profile.of(*rank.process, rank.thread))
            if (!sample.in_call)
                mean[profile.paths[sample.path].place.function] +=
                    seconds(Nanoseconds(sample.weight)) / static_cast<double>(ranks.size());
    return mean;
}

}  // namespace

Findings too_many_threads(const Evidence& evidence) {
    for (const Crowd& crowd : crowds_of(evidence)) {
        if (!crowd.is_too_many() || shares_needlessly(crowd) || !evidence.matters(crowd.queued)) continue;
        const bool is_ranks = crowd.has_one_thread_a_rank() && evidence.run.has_mpi;
        return {{fmt::format("More {} than cores", is_ranks ? "ranks" : "threads"),
                 fmt::format("On {}, {} of {} shared {} ({}), and waited up to {} for one.", crowd.segment->node.name,
                             counted(std::ssize(crowd.ranks), "busy thread"), format_ranks(crowd.ranks),
                             counted(std::ssize(crowd.cpus), "CPU"), crowd.cpu_list, format_duration(crowd.queued)),
                 is_ranks ? "Give each rank a core of its own."
                 : !evidence.run.has_mpi
                     ? "Give each thread a core (srun -c N), or start fewer."
                     : "Give each thread a core (mpirun --map-by slot:PE=N, srun -c N), or start fewer.",
                 crowd.queued}};
    }
    return {};
}

Findings shared_core(const Evidence& evidence) {
    constexpr const char* advice = "Bind each rank to a core of its own: mpirun --bind-to core, srun --cpu-bind=cores.";
    std::map<std::pair<const model::Segment*, uint32_t>, std::vector<int>> on_core;
    for (const Crowd& crowd : crowds_of(evidence)) {
        if (shares_needlessly(crowd) && evidence.matters(crowd.queued) && evidence.run.has_mpi)
            return {{fmt::format("{} share {} while others are idle", capitalised(format_ranks(crowd.ranks)),
                                 crowd.cpus.size() == 1 ? "one core" : "cores"),
                     fmt::format("On {} they are bound to CPU {}, and waited up to {} for it.",
                                 crowd.segment->node.name, crowd.cpu_list, format_duration(crowd.queued)),
                     advice, crowd.queued}};
        const std::vector<uint32_t>& cores = crowd.segment->node.cores;
        if (crowd.has_idle_core &&
            std::ranges::all_of(crowd.cpus, [&](int cpu) { return cores[cpu] == cores[*crowd.cpus.begin()]; })) {
            std::vector<int>& ranks = on_core[{crowd.segment, cores[*crowd.cpus.begin()]}];
            ranks.insert(ranks.end(), crowd.ranks.begin(), crowd.ranks.end());
        }
    }
    // Two hardware threads of one core never queue, so the loss is not measured.
    for (const auto& [core, ranks] : on_core) {
        const auto hardware_threads = std::ranges::count(core.first->node.cores, core.second);
        if (std::set(ranks.begin(), ranks.end()).size() > 1 && hardware_threads > 1 && evidence.run.has_mpi)
            return {{fmt::format("{} share one core while others are idle", capitalised(format_ranks(ranks))),
                     fmt::format("On {} they are bound to the hardware threads of the core of CPU {}.",
                                 core.first->node.name, core.second),
                     advice}};
    }
    return {};
}

// Being unbound does no harm that can be shown, until the scheduler puts two ranks together.
Findings unbound_ranks(const Evidence& evidence) {
    for (const Crowd& crowd : crowds_of(evidence)) {
        if (!evidence.run.has_mpi || std::set(crowd.ranks.begin(), crowd.ranks.end()).size() < 2 ||
            crowd.ranks.size() > crowd.cpus.size() || !evidence.matters(crowd.queued) ||
            crowd.foreign_load >= notable_foreign_load)
            continue;
        return {{"The ranks are not bound to cores",
                 fmt::format("On {}, {} may all run on CPUs {}, and waited up to {} for one though there are enough.",
                             crowd.segment->node.name, format_ranks(crowd.ranks), crowd.cpu_list,
                             format_duration(crowd.queued)),
                 "Bind them: mpirun --bind-to core, srun --cpu-bind=cores.", crowd.queued}};
    }
    return {};
}

// More work shows in some ranks or some functions. A slow machine shows in all.
Findings slow_node(const Evidence& evidence) {
    constexpr double notably_slower = 1.1;
    if (evidence.run.nodes.size() < 2 || evidence.ranks.empty() || !evidence.run.has_mpi) return {};
    if (!evidence.run.coverage.has_nodes || !evidence.run.coverage.has_samples) return {};
    const model::Segment& node = *std::ranges::max(evidence.ranks, {}, &RankTime::computing).process->segment;
    std::vector<RankTime> own;
    std::vector<RankTime> others;
    for (const RankTime& rank : evidence.ranks)
        (rank.process->segment->node_number == node.node_number ? own : others).push_back(rank);
    if (others.empty() || (own.size() < 2 && others.size() < 2)) return {};
    const double fastest = seconds(std::ranges::min(own, {}, &RankTime::computing).computing());
    const double slowest_other = seconds(std::ranges::max(others, {}, &RankTime::computing).computing());
    if (fastest < notably_slower * slowest_other || !evidence.matters(fastest - slowest_other)) return {};
    const Profile& profile = evidence.query.analysis.profile();
    std::erase_if(others, [&](const RankTime& rank) { return !profile.keeps(*rank.process); });
    std::map<FunctionId, double> here = profile_of(evidence, own);
    for (const auto& [function, time] : profile_of(evidence, others))
        if (time > 0.1 * slowest_other && here[function] < notably_slower * time) return {};
    return {
        {fmt::format("Node {} may be slow", node.node.name),
         fmt::format("Each of its ranks computed for at least {}, no other rank for more than {}, and no main function "
                     "was as fast there.",
                     format_duration(fastest), format_duration(slowest_other)),
         fmt::format("Unless they have more work, run without it (sbatch --exclude={}) and tell the administrators.",
                     node.node.name),
         fastest - slowest_other}};
}

const DeclaredRule too_many_threads_rule({"too_many_threads", too_many_threads, "threads", "the threads", 60});
const DeclaredRule shared_core_rule({"shared_core", shared_core, "threads", "the threads", 70});
const DeclaredRule unbound_ranks_rule({"unbound_ranks", unbound_ranks, "threads", "the threads", 80});
const DeclaredRule slow_node_rule({"slow_node", slow_node, "cpus", "the CPUs", 90});

}  // namespace parscope::analysis::rules
