#include "analysis/analysis.hpp"

#include "error/error.hpp"
#include "table/words.hpp"

namespace parscope::analysis {

const Profile& Analysis::profile() const { return profile_ ? *profile_ : profile_.emplace(profile_of(run)); }

const Standstill& Analysis::standstill() const {
    return standstill_ ? *standstill_ : standstill_.emplace(standstill_of(run));
}

const Waiting& Analysis::waiting() const {
    return waiting_ ? *waiting_ : waiting_.emplace(waiting_of(run, overview, profile(), standstill()));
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
    std::erase_if(chosen, [&](const RankTime& rank) { return !includes(*rank.process); });
    return chosen;
}

table::Where Query::where(const Process& process, std::optional<uint32_t> thread) const {
    return {process.segment->node.name, process.world, process.rank, thread};
}

table::Grouping Query::grouping(std::vector<table::Column> columns, const std::string& spread, table::By least) const {
    std::vector<table::Where> places;
    for (const RankTime& rank : rank_times()) places.push_back(where(*rank.process));
    return {std::move(columns), std::max(by, least), std::move(places), spread};
}

}  // namespace parscope::analysis
