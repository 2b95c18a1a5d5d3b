#include <fmt/core.h>

#include <cmath>
#include <set>

#include "analysis/rules.hpp"

namespace parscope::analysis::rules {

namespace {

// Without MPI every process is a rank, though a script only waits for its commands, and those follow one another.
double processes_at_once(const Overview& overview) {
    double at_work = 0;
    for (const RankTime& rank : overview.ranks) {
        const Nanoseconds cpu_time = rank.process->facts.user_ns + rank.process->facts.system_ns;
        at_work += seconds(rank.has_off_cpu ? rank.useful() + rank.queued : std::min(rank.useful(), cpu_time));
    }
    double most = overview.span > 0 ? std::max(std::round(at_work / seconds(overview.span)), 1.0) : 1;
    for (const WorkerGroup& group : overview.groups) most = std::max(most, static_cast<double>(group.slots.size()));
    return most;
}

}  // namespace

Evidence::Evidence(const Query& asked) : query(asked), run(asked.run()), ranks(asked.rank_times()) {
    const Overview& overview = asked.analysis.overview;
    span = seconds(overview.span);
    std::map<std::optional<int>, std::vector<double>> worlds;
    for (const RankTime& rank : overview.ranks) worlds[rank.process->world].push_back(seconds(rank.computing()));
    for (const auto& [world, computing] : worlds) {
        const auto size = static_cast<double>(computing.size());
        at_once = std::max(at_once, size);
        imbalance += std::ranges::max(computing);
        for (const double time : computing) imbalance -= time / size;
    }
    if (!run.has_mpi) at_once = processes_at_once(overview);
    chosen_at_once = std::min(at_once, std::max(static_cast<double>(ranks.size()), 1.0));
}

double Evidence::kept_side_by_side(const RankTime& rank) const {
    const auto is_kept = [&](const RankTime& each) { return query.analysis.profile().keeps(*each.process); };
    if (!kept_share_)
        kept_share_ = static_cast<double>(std::ranges::count_if(ranks, is_kept)) / static_cast<double>(ranks.size());
    return std::max(side_by_side(rank) * *kept_share_, 1.0);
}

Calls Evidence::calls(const RankTime& rank, const std::function<bool(const format::Site&)>& is_meant) const {
    Calls total;
    std::set<SiteId> sites;
    const auto& split = query.analysis.waiting().sites;
    const bool may_lack_splits = !run.coverage.has_all_mpi || query.analysis.waiting().is_partial();
    for (const model::Counter& counter : rank.process->counters) {
        if (counter.cell.thread != rank.thread || !is_mpi_time(run, counter) ||
            !is_meant(run.code.sites[counter.cell.site]))
            continue;
        // Else all its time would be taken for transfer.
        if (may_lack_splits && !split.contains({rank.process, rank.thread, counter.cell.site})) continue;
        total.count += static_cast<double>(counter.count);
        total.time += seconds(counter.time);
        sites.insert(counter.cell.site);
    }
    for (const SiteId site : sites)
        if (const auto found = split.find({rank.process, rank.thread, site}); found != split.end())
            total.wait += found->second.wait / 1e9;
    return total;
}

Calls Evidence::mean_calls(const std::function<bool(const format::Site&)>& is_meant) const {
    Calls mean;
    for (const RankTime& rank : ranks) {
        const Calls own = calls(rank, is_meant);
        mean = {mean.count + own.count / chosen_at_once, mean.time + own.time / chosen_at_once,
                mean.wait + own.wait / chosen_at_once};
    }
    return mean;
}

double Evidence::cost_of_transfer(double transfer) const {
    double gain = 0;
    for (const WorldReplay& world : query.analysis.waiting().worlds) {
        if (!world.ideal_span || !query.ranks.empty()) return transfer;
        gain += (static_cast<double>(world.span) - *world.ideal_span) / 1e9;
    }
    const Calls all = mean_calls([](const format::Site&) { return true; });
    return gain > 0 && all.time > all.wait ? gain * std::min(transfer / (all.time - all.wait), 1.0) : transfer;
}

std::string format_ranks(const std::vector<int>& ranks) {
    constexpr size_t longest = 24;
    const std::set<int> distinct(ranks.begin(), ranks.end());
    const std::string listed = table::ranges(ranks);
    return listed.size() > longest ? table::counted(std::ssize(distinct), "rank")
                                   : fmt::format("rank{} {}", distinct.size() == 1 ? "" : "s", listed);
}

std::string capitalised(std::string text) {
    if (!text.empty()) text[0] = static_cast<char>(toupper(static_cast<unsigned char>(text[0])));
    return text;
}

}  // namespace parscope::analysis::rules
