// Which process is which rank. MPI's word counts; without it a launcher's, and without that the order of starting.
#include <set>

#include "store/format/names.hpp"
#include "store/model/run.hpp"
#include "store/model/worlds.hpp"

namespace parscope::model {
namespace {

using Parents = std::map<const Process*, const Process*>;

std::vector<Process*> in_order_of_starting(Run& run) {
    std::vector<Process*> processes;
    for (Process& process : run.processes) processes.push_back(&process);
    std::ranges::stable_sort(processes, {}, [](const Process* process) { return process->facts.started_ns; });
    return processes;
}

// A node's collectors may be in different PID namespaces, so an id is first looked for in the process's own.
Parents find_parents(const std::vector<Process*>& processes) {
    std::map<std::pair<const Segment*, int>, const Process*> in_segment;
    std::map<std::pair<size_t, int>, const Process*> on_node;
    std::map<std::pair<size_t, std::optional<int>>, const Process*> by_rank;
    Parents parents;
    for (const Process* process : processes) {
        const Segment* segment = process->segment;
        const auto near = in_segment.find({segment, process->facts.parent_pid});
        const auto far = on_node.find({segment->node_number, process->facts.parent_pid});
        parents[process] = near != in_segment.end() ? near->second : far != on_node.end() ? far->second : nullptr;
        // The parent of a namespace's first process is hidden from a collector in there.
        const Process*& same_rank = by_rank[{segment->node_number, process->facts.launcher_rank}];
        if (process->facts.pid == 1 && same_rank != nullptr && same_rank->last_seen() > process->facts.started_ns)
            parents[process] = same_rank;
        if (process->facts.launcher_rank && process->facts.parent_pid > 1) same_rank = process;
        // An imported process may have no id, and is then nobody's parent. Every namespace has a process 1.
        if (process->facts.pid != 0) in_segment[{segment, process->facts.pid}] = process;
        if (process->facts.pid > 1) on_node[{segment->node_number, process->facts.pid}] = process;
    }
    return parents;
}

// Those that are tasks of one launcher and start the ranks of another, as torchrun does under srun, and their
// ancestors.
std::set<const Process*> find_inner_launchers(const Parents& parents) {
    std::set<const Process*> launchers;
    for (const auto& [process, parent] : parents) {
        const std::optional<int> rank = process->facts.launcher_rank;
        if (parent == nullptr || !rank || parent->facts.launcher_rank.value_or(*rank) == *rank) continue;
        for (const Process* above = parent; above != nullptr && launchers.insert(above).second;)
            above = parents.at(above);
    }
    return launchers;
}

// The processes that a launcher has numbered and no such process has started.
std::vector<Applicant> launchers_ranks(const std::vector<Process*>& processes, const Parents& parents) {
    const std::set<const Process*> launchers = find_inner_launchers(parents);
    std::set<const Process*> within_ranks;
    std::vector<Applicant> ranks;
    for (Process* process : processes) {
        const Process* parent = parents.at(process);
        const bool is_inside = within_ranks.contains(parent);
        if (!is_inside && (!process->facts.launcher_rank || launchers.contains(process))) continue;
        within_ranks.insert(process);
        if (!is_inside)
            ranks.push_back({process, *process->facts.launcher_rank, reinterpret_cast<uintptr_t>(parent), true});
    }
    return ranks;
}

// A launcher's only task, as in `srun -n 1`, is the job itself. If it has a pool, each of its processes is a rank, as
// without a launcher. Otherwise this is empty.
std::vector<Applicant> pool_of_lone_task(const Process* task, const std::vector<Process*>& processes) {
    std::set<const Process*> within{task};
    std::map<std::pair<const Process*, std::string>, Nanoseconds> namesakes_until;
    std::vector<Applicant> ranks;
    bool has_pool = false;
    for (Process* process : processes) {
        if (process != task && !within.contains(process->parent)) continue;
        within.insert(process);
        ranks.push_back({process, static_cast<int>(ranks.size())});
        Nanoseconds& until = namesakes_until.try_emplace({process->parent, process->facts.name}, -never).first->second;
        has_pool |= std::min(until, process->last_seen()) >= process->facts.started_ns + min_time_together;
        until = std::max(until, process->last_seen());
    }
    return has_pool ? ranks : std::vector<Applicant>();
}

}  // namespace

void assign_ranks(Run& run) {
    const std::vector<Process*> processes = in_order_of_starting(run);
    const Parents parents = find_parents(processes);
    std::vector<Applicant> ranks;
    for (Process* process : processes) {
        process->parent = parents.at(process);
        if (const std::optional<format::Mpi>& mpi = process->facts.mpi)
            ranks.push_back({process, mpi->rank, mpi->world, mpi->world >= format::guessed_world});
    }
    run.has_mpi = !ranks.empty();
    if (ranks.empty()) ranks = launchers_ranks(processes, parents);
    if (!run.has_mpi && ranks.size() == 1 && ranks.front().rank == 0)
        if (std::vector<Applicant> pool = pool_of_lone_task(ranks.front().process, processes); !pool.empty())
            ranks = std::move(pool);
    if (ranks.empty())
        for (Process* process : processes) ranks.push_back({process, static_cast<int>(ranks.size())});
    form_worlds(run, ranks);
    for (Process* process : processes) {
        const Process* parent = process->parent;
        if (process->is_rank || process->facts.mpi || parent == nullptr) continue;
        process->world = parent->world;
        process->rank = parent->rank;
    }
    std::set<const Process*> above_ranks;
    for (auto process = processes.rbegin(); process != processes.rend(); ++process) {
        (*process)->starts_ranks = above_ranks.contains(*process);
        if ((*process)->is_rank || (*process)->starts_ranks) above_ranks.insert((*process)->parent);
    }
}

}  // namespace parscope::model
