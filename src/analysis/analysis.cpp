#include "analysis/analysis.hpp"

#include <fmt/core.h>

#include <cmath>

#include "analysis/code/names.hpp"
#include "analysis/mpi/cache/cache.hpp"
#include "analysis/mpi/waiting/partition.hpp"
#include "analysis/table/format.hpp"
#include "error/error.hpp"

namespace parscope::analysis {

const Profile& Analysis::profile() const { return profile_ ? *profile_ : profile_.emplace(run, work_limit); }

const Names& Analysis::names() const {
    if (!names_) names_ = std::make_shared<Names>(run, profile());
    return *names_;
}

const WaitForGraph& Analysis::wait_for_graph() const {
    return wait_for_graph_ ? *wait_for_graph_ : wait_for_graph_.emplace(wait_for_graph_of(run));
}

const Waiting* Analysis::cached_waiting() const {
    const std::optional<Waiting>& cached = cached_ ? *cached_ : cached_.emplace(cache::read_cache(run));
    return cached ? &*cached : nullptr;
}

const Waiting& Analysis::waiting() const {
    if (const Waiting* cached = cached_waiting()) return *cached;
    if (waiting_) return *waiting_;
    Partition partition(run, profile(), plan_within(run, work_limit));
    Alignment clocks = clocks_ && partition.plan.unread_events == 0 ? *clocks_ : partition.align();
    return waiting_.emplace(waiting_of(partition, std::move(clocks), overview, wait_for_graph()));
}

const std::vector<Shift>& Analysis::shifts() const {
    if (const Waiting* cached = cached_waiting()) return cached->clocks.shifts;
    if (waiting_ && !waiting_->is_partial()) return waiting_->clocks.shifts;
    if (!clocks_) clocks_ = Partition(run, Profile(run), whole_plan(run)).align();
    return clocks_->shifts;
}

std::string Analysis::caveat(Basis basis) const {
    if (basis >= Basis::clocks && cached_waiting() != nullptr && cached_waiting()->is_damaged())
        return "The cached analysis of waiting is incomplete: some blocks of events were damaged.";
    if (basis != Basis::waiting || !waiting().is_partial()) return {};
    const auto events = static_cast<double>(waiting().events);
    const double share = 1 - static_cast<double>(waiting().unread_events) / events;
    const std::string what = waiting().is_unread() ? "is not separated from transfer"
                             : share < 0.001       ? "and its causes are estimated from under 0.1% of it"
                                             : "and its causes are estimated from " + table::percent(share) + " of it";
    return fmt::format("The log of {} calls is too long to read now, so waiting {}.",
                       table::with_commas(std::llround(events)), what);
}

Waiting Analysis::whole_waiting(const Workers& workers) const {
    Partition partition(run, profile(), whole_plan(run), workers);
    return waiting_of(partition, partition.align(), overview, wait_for_graph());
}

bool Query::includes(int rank) const {
    return ranks.empty() ||
           std::ranges::any_of(ranks, [&](auto range) { return range.first <= rank && rank <= range.second; });
}

void Query::require_ranks() const {
    if (ranks.empty() || !rank_times().empty()) return;
    std::vector<int> all;
    for (const RankTime& rank : analysis.overview.ranks) all.push_back(rank.process->rank.value_or(0));
    throw Error("--ranks names no rank of this run", "It has " + (all.empty() ? "none" : table::ranges(all)) + '.');
}

std::vector<const Process*> Query::processes() const {
    std::vector<const Process*> chosen;
    for (const Process& process : run().processes)
        if (includes(process)) chosen.push_back(&process);
    return chosen;
}

std::vector<RankTime> Query::rank_times() const {
    std::vector<RankTime> chosen = analysis.overview.ranks;
    const bool is_sum = by < table::By::rank && ranks.empty();
    std::erase_if(chosen,
                  [&](const RankTime& rank) { return !includes(*rank.process) || (is_sum && !rank.is_counted); });
    return chosen;
}

table::Where Query::where(const Process& process, std::optional<uint32_t> thread) const {
    return {process.segment->node.name, process.world, process.rank, thread};
}

table::Grouping Query::grouping(std::vector<table::Column> columns, const std::string& spread, table::By least) const {
    std::vector<table::Where> places;
    const table::By grouped_by = std::max(by, least);
    for (const RankTime& rank : Query{analysis, grouped_by, ranks}.rank_times()) places.push_back(where(*rank.process));
    return {std::move(columns), grouped_by, std::move(places), spread};
}

}  // namespace parscope::analysis
