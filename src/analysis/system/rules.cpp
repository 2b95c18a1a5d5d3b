// Rules about the system's settings and state.
#include <fmt/core.h>

#include <csignal>

#include "analysis/system/allocation.hpp"
#include "analysis/system/cpu_sharing.hpp"

namespace parscope::analysis::rules {

using table::format_duration;

namespace {

std::string format_size(uint64_t bytes) { return table::format_size(static_cast<double>(bytes)); }

}  // namespace

// The stack's size is read now and then, so one that overflowed was last seen smaller.
Findings stack_limit(const Evidence& evidence) {
    for (const RankTime& rank : evidence.ranks) {
        const format::Process& facts = rank.process->facts;
        const bool crashed = facts.signal == SIGSEGV;
        if (!facts.stack_limit_bytes || static_cast<double>(facts.stack_bytes) <
                                            (crashed ? 0.5 : 0.8) * static_cast<double>(*facts.stack_limit_bytes))
            continue;
        return {{crashed ? "The stack may have overflowed" : "The stack is nearly full",
                 fmt::format("Rank {} used {} of its limit of {}.", rank.process->rank.value_or(0),
                             format_size(facts.stack_bytes), format_size(*facts.stack_limit_bytes)),
                 "Put `ulimit -s unlimited` into the job script."}};
    }
    return {};
}

Findings locked_memory_limit(const Evidence& evidence) {
    constexpr uint64_t enough = uint64_t{1} << 30;
    for (const RankTime& rank : evidence.ranks) {
        const std::optional<uint64_t>& limit = rank.process->facts.locked_limit_bytes;
        const format::Node& node = rank.process->segment->node;
        if (evidence.run.nodes.size() < 2 || !evidence.run.has_mpi || node.fast_network.empty() ||
            limit.value_or(enough) >= enough)
            continue;
        return {{"Too little memory can be locked for the network",
                 fmt::format("On {} the limit is {}, and {} must lock what it sends and receives.", node.name,
                             format_size(limit.value_or(0)), node.fast_network),
                 "Put `ulimit -l unlimited` into the job script, or ask the administrators to allow it."}};
    }
    return {};
}

Findings swapping(const Evidence& evidence) {
    constexpr uint64_t min_faults = 1000;
    constexpr uint64_t min_bytes = 16'000'000;
    for (const RankTime& rank : evidence.ranks) {
        const Process& process = *rank.process;
        const uint64_t swapped_in = process.segment->load.swapped_in_bytes;
        if (process.facts.swapped_bytes == 0 || process.facts.major_faults < min_faults || swapped_in < min_bytes)
            continue;
        const auto thread = process.threads.find(rank.thread);
        std::optional<double> blocked;
        if (thread != process.threads.end() && thread->second.facts.cpu_ns)
            blocked = std::max(
                0.0, seconds(rank.span.length() - (*thread->second.facts.cpu_ns - thread->second.cpu_before_mpi) -
                             (thread->second.facts.queued_ns - thread->second.queued_before_mpi)));
        return {{fmt::format("Node {} is swapping", process.segment->node.name),
                 fmt::format("It read {} back from swap, and rank {} waited for the disk in {} page faults.",
                             format_size(swapped_in), process.rank.value_or(0),
                             table::with_commas(static_cast<int64_t>(process.facts.major_faults))),
                 "Ask for more memory, or put fewer ranks on a node.", blocked}};
    }
    return {};
}

Findings governor(const Evidence& evidence) {
    for (const model::Segment& segment : evidence.run.segments)
        if (!segment.node.governor.empty())
            return {{"The CPUs are held at a low frequency",
                     fmt::format("The governor on {} is '{}'.", segment.node.name, segment.node.governor),
                     "Ask for another (srun --cpu-freq=performance), or have an administrator run `cpupower "
                     "frequency-set -g performance`."}};
    return {};
}

Findings busy_neighbour(const Evidence& evidence) {
    for (const Crowd& crowd : crowds_of(evidence)) {
        const double load = crowd.foreign_load;
        if (load < notable_foreign_load || crowd.is_too_many() || !evidence.stands_out(crowd.queued)) continue;
        return {{fmt::format("Something else is running on {}", crowd.segment->node.name),
                 fmt::format("It kept {:.1f} CPUs busy, and {} waited up to {} for a CPU.", load,
                             format_owners(evidence, crowd), format_duration(crowd.queued)),
                 is_under_slurm(evidence.run) ? "Ask for the whole node: sbatch --exclusive."
                                              : "Stop the other work, or run on a node of your own.",
                 crowd.queued}};
    }
    return {};
}

const DeclaredRule stack_limit_rule({"stack_limit", stack_limit, "parameters", "the limits", 100});
const DeclaredRule locked_memory_limit_rule({"locked_memory_limit", locked_memory_limit, "parameters", "the limits",
                                             110});
const DeclaredRule swapping_rule({"swapping", swapping, "memory", "the memory", 120, "uneven_load,late_partner"});
const DeclaredRule governor_rule({"governor", governor, "cpus", "the CPUs", 130});
const DeclaredRule busy_neighbour_rule({"busy_neighbour", busy_neighbour, "threads", "the threads", 140,
                                        symptoms_of_queueing});

}  // namespace parscope::analysis::rules
