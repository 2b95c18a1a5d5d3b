#include "analysis/threads/worker_groups.hpp"

namespace parscope::analysis {
namespace {

// Whatever the range, so that a process is the same thing in every part of a run.
Range whole_life(const Process& process) { return {process.facts.started_ns, process.last_seen()}; }

Nanoseconds cpu_time_of(const Process& process) { return process.facts.user_ns + process.facts.system_ns; }

size_t place_among(const Overview& overview, const RankTime& rank) { return &rank - overview.ranks.data(); }

// A pool may replace its workers. Each takes the place of one that has ended, if there is such a one.
WorkerGroup pool_of(const Overview& overview, const std::vector<size_t>& workers) {
    WorkerGroup group{.span = model::no_range};
    std::multimap<Nanoseconds, size_t> free_from;
    for (const size_t worker : workers) {
        const RankTime& rank = overview.ranks[worker];
        const Range life = whole_life(*rank.process);
        const bool is_replacement = !free_from.empty() && free_from.begin()->first <= life.from;
        const size_t slot = is_replacement ? free_from.extract(free_from.begin()).mapped() : group.slots.size();
        if (!is_replacement) group.slots.emplace_back();
        group.slots[slot].push_back(worker);
        free_from.emplace(life.to, slot);
        if (rank.span.length() > 0) group.span.widen(rank.span);
    }
    return group;
}

// They are in the order of their starting. Those whose lives form a chain are one pool, if two were together for long.
std::vector<std::vector<size_t>> pools_among(const Overview& overview, const std::vector<size_t>& siblings) {
    std::vector<std::vector<size_t>> pools{{}};
    Nanoseconds until = -model::never;
    Nanoseconds together = 0;
    const auto close = [&] {
        if (together < model::min_time_together) pools.pop_back();
    };
    for (const size_t sibling : siblings) {
        const Range life = whole_life(*overview.ranks[sibling].process);
        if (life.from >= until) {
            close();
            pools.emplace_back();
            together = 0;
        }
        pools.back().push_back(sibling);
        together += Range{life.from, until}.within(life).length();
        until = std::max(until, life.to);
    }
    close();
    return pools;
}

// A server that only forks the workers stands between them and the process that they work for.
void add_ancestors(Overview& overview, WorkerGroup& group, const Process* above) {
    for (; above != nullptr && above->is_rank; above = above->parent) {
        const size_t place = place_among(overview, *rank_time_of(overview, *above));
        ProcessRole& role = overview.ranks[place].role;
        if (above->facts.name.ends_with("forkserver")) {
            role = ProcessRole::helper;
        } else if (!group.parent) {
            group.parent = place;
            role = ProcessRole::parent;
        } else if (role == ProcessRole::rank) {
            role = ProcessRole::launcher;
        }
    }
}

void add_pools(const Run& run, Overview& overview) {
    std::map<std::pair<const Process*, std::string>, std::vector<size_t>> namesakes;
    for (const RankTime& rank : overview.ranks)
        if (rank.process->parent != nullptr && rank.has_off_cpu)
            namesakes[{rank.process->parent, rank.process->facts.name}].push_back(place_among(overview, rank));
    std::unordered_map<const Process*, Nanoseconds> of_descendants;
    for (const Process& process : run.processes)
        for (const Process* above = process.parent; above != nullptr; above = above->parent)
            of_descendants[above] += cpu_time_of(process);
    for (const auto& [kin, siblings] : namesakes) {
        for (const std::vector<size_t>& workers : pools_among(overview, siblings)) {
            // The jobs of `make` leave their work to children of their own.
            Nanoseconds own = 0;
            for (const size_t worker : workers)
                own += cpu_time_of(*overview.ranks[worker].process) - of_descendants[overview.ranks[worker].process];
            WorkerGroup group = pool_of(overview, workers);
            if (own < 0 || group.span.length() == 0) continue;
            for (const size_t worker : workers) overview.ranks[worker].role = ProcessRole::worker;
            add_ancestors(overview, group, kin.first);
            overview.groups.push_back(std::move(group));
        }
    }
    std::ranges::sort(overview.groups, {}, [](const WorkerGroup& group) { return group.slots.front().front(); });
}

// Each would add a whole life of blocked time to the bars, in the best of pools too.
void leave_out_the_idle(Overview& overview) {
    for (RankTime& rank : overview.ranks) {
        Nanoseconds beside_workers = 0;
        for (const WorkerGroup& group : overview.groups) beside_workers += group.span.within(rank.span).length();
        const bool is_idle = 4 * (rank.span.length() - rank.blocked - rank.queued) < rank.span.length() &&
                             2 * beside_workers > rank.span.length();
        const RankTime* above =
            rank.process->parent != nullptr ? rank_time_of(overview, *rank.process->parent) : nullptr;
        if (is_idle && rank.role == ProcessRole::rank && above != nullptr && above->role == ProcessRole::parent)
            rank.role = ProcessRole::helper;
        rank.is_counted = !is_idle || rank.role == ProcessRole::rank || rank.role == ProcessRole::worker;
    }
}

void add_launched(const Run& run, Overview& overview) {
    std::vector<WorkerGroup> worlds(run.worlds.size(), {.span = model::no_range, .is_launched = true});
    for (const RankTime& rank : overview.ranks) {
        if (!rank.has_off_cpu || rank.span.length() == 0) continue;
        WorkerGroup& group = worlds[rank.process->world.value_or(0)];
        group.slots.push_back({place_among(overview, rank)});
        group.span.widen(rank.span);
    }
    std::erase_if(worlds, [](const WorkerGroup& group) { return group.slots.size() < 2; });
    overview.groups = std::move(worlds);
}

}  // namespace

void find_worker_groups(const Run& run, Overview& overview) {
    if (run.has_mpi || overview.mpi_is_unmeasured) return;
    const auto is_launched = [](const RankTime& rank) { return rank.process->has_launchers_rank(); };
    if (std::ranges::all_of(overview.ranks, is_launched)) return add_launched(run, overview);
    add_pools(run, overview);
    if (!overview.groups.empty()) leave_out_the_idle(overview);
}

const RankTime* rank_time_of(const Overview& overview, const Process& process) {
    const auto order = [](const Process* each) { return std::pair(each->world, each->rank); };
    const auto rank = std::ranges::lower_bound(overview.ranks, order(&process), {},
                                               [&](const RankTime& each) { return order(each.process); });
    return rank != overview.ranks.end() && rank->process == &process ? &*rank : nullptr;
}

const char* role_name(const Overview& overview, const Process& process) {
    constexpr std::array names = {"rank", "worker", "parent", "helper", "launcher"};
    if (const RankTime* rank = rank_time_of(overview, process)) return names.at(static_cast<size_t>(rank->role));
    return process.rank ? "child" : process.starts_ranks ? "launcher" : "";
}

}  // namespace parscope::analysis
