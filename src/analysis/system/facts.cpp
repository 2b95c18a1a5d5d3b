#include "analysis/system/facts.hpp"

namespace parscope::analysis::tables {

void Facts::add(const Process& process, int order, Row row) {
    const int rank = process.rank.value_or(0);
    const bool by_rank = query_.by >= table::By::rank;
    ranks_[{query_.by == table::By::node ? process.segment->node.name : "", by_rank ? process.world.value_or(0) : 0,
            by_rank ? rank : 0, order, std::move(row)}]
        .insert(rank);
}

Table Facts::finish(const char* note_if_empty) {
    const bool by_rank = query_.by >= table::By::rank;
    Table result;
    if (query_.by == table::By::node) result.columns = {{"node"}};
    if (by_rank) result.columns = {world_column(query_.run()), id_column("rank")};
    result.columns.insert(result.columns.end(), columns_.begin(), columns_.end());
    std::set<std::set<int>> lists;
    for (const auto& [key, ranks] : ranks_) {
        const auto& [node, world, rank, order, values] = key;
        Row& row = result.rows.emplace_back();
        if (query_.by == table::By::node) row = {node};
        if (by_rank) row = {integer(world), integer(rank)};
        row.insert(row.end(), values.begin(), values.end());
        row.emplace_back(table::ranges({ranks.begin(), ranks.end()}));
        lists.insert(ranks);
    }
    result.columns.push_back({.name = "ranks", .is_shown = !by_rank && lists.size() > 1});
    if (result.rows.empty()) result.note = note_if_empty;
    return result;
}

}  // namespace parscope::analysis::tables
