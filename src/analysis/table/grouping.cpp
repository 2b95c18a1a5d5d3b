#include "analysis/table/grouping.hpp"

#include <algorithm>
#include <map>
#include <span>

namespace parscope::table {
namespace {

template <class Integer>
Value value_of(const std::optional<Integer>& number) {
    return number ? integer(*number) : Value();
}

void combine(Value& into, Value value, Combine how) {
    if (is_null(value) || how == Combine::key) return;
    if (is_null(into) || how == Combine::latest) {
        into = std::move(value);
    } else if (how != Combine::sum) {
        into = how == Combine::least ? std::min(into, value) : std::max(into, value);
    } else if (auto* whole = std::get_if<int64_t>(&into)) {
        *whole = static_cast<int64_t>(static_cast<uint64_t>(*whole) + std::get<int64_t>(value));
    } else {
        into = number_in(into) + number_in(value);
    }
}

}  // namespace

Grouping::Grouping(std::vector<Column> columns, By by, std::vector<Where> ranks, const std::string& spread)
    : by_(by), ranks_(std::move(ranks)) {
    const bool has_worlds =
        std::ranges::any_of(ranks_, [](const Where& where) { return where.world.value_or(0) != 0; });
    if (by == By::node) table_.columns = {{"node"}};
    if (by >= By::rank)
        table_.columns = {{.name = "world", .unit = Unit::id, .is_shown = has_worlds}, {"rank", Unit::id}};
    if (by == By::thread) table_.columns.push_back({"thread", Unit::id});
    place_width_ = table_.columns.size();
    table_.columns.insert(table_.columns.end(), columns.begin(), columns.end());
    for (size_t i = 0; i < table_.columns.size(); i++)
        if (table_.columns[i].combine == Combine::key) keys_.push_back(i);
    if (!spread.empty() && by <= By::node) spread_ = table_.position(spread);
}

Row Grouping::place_of(const Where& where) const {
    if (by_ == By::nothing) return {};
    if (by_ == By::node) return {where.node};
    Row place{value_of(where.world), value_of(where.rank), value_of(where.thread)};
    place.resize(place_width_);
    return place;
}

bool Grouping::has_key(const Row& row, const Row& other) const {
    return std::ranges::all_of(keys_, [&](size_t key) { return row[key] == other[key]; });
}

void Grouping::add(const Where& where, Row row) {
    const Row place = place_of(where);
    row.insert(row.begin(), place.begin(), place.end());
    size_t hash = 0;
    for (const size_t key : keys_) hash = hash * 0x9e3779b97f4a7c15 + std::hash<Value>()(row[key]);
    auto [known, end] = by_hash_.equal_range(hash);
    while (known != end && !has_key(groups_[known->second].row, row)) ++known;
    if (known == end) by_hash_.emplace(hash, groups_.size());
    Group& group = known != end ? groups_[known->second] : groups_.emplace_back();
    if (spread_) {
        const RankKey rank{where.world.value_or(0), where.rank.value_or(-1)};
        if (group.by_rank.empty() || group.by_rank.back().first != rank) group.by_rank.emplace_back(rank, 0);
        group.by_rank.back().second += number_in(row[*spread_]);
    }
    if (group.row.empty()) {
        group.row = std::move(row);
    } else {
        for (size_t i = place_width_; i < row.size(); i++)
            combine(group.row[i], std::move(row[i]), table_.columns[i].combine);
    }
}

// A rank without such a row counts as 0.
void Grouping::add_spread(Group& group, size_t ranks) const {
    if (!spread_ || is_null(group.row[*spread_]) || ranks == 0) {
        group.row.resize(group.row.size() + 4);
        return;
    }
    std::ranges::stable_sort(group.by_rank, {}, [](const auto& entry) { return entry.first; });
    std::vector<std::pair<RankKey, double>> sums;
    for (const auto& [rank, amount] : group.by_rank) {
        if (sums.empty() || sums.back().first != rank) sums.emplace_back(rank, 0);
        sums.back().second += amount;
    }
    const auto [smallest, greatest] =
        std::ranges::minmax_element(sums, {}, [](const auto& entry) { return entry.second; });
    const size_t count = std::max(ranks, sums.size());
    const double mean = number_in(group.row[*spread_]) / static_cast<double>(count);
    const Row spread = has_all_ranks ? Row{sums.size() < count ? 0.0 : smallest->second, mean, greatest->second,
                                           integer(greatest->first.second)}
                                     : Row{null, mean, null, null};
    group.row.insert(group.row.end(), spread.begin(), spread.end());
}

Table Grouping::finish(std::vector<Order> order) {
    std::map<Row, size_t> ranks_at;
    for (const Where& where : spread_ ? std::span(ranks_) : std::span<Where>()) ranks_at[place_of(where)]++;
    by_hash_.clear();
    std::ranges::sort(groups_, [&](const Group& a, const Group& b) {
        const auto differing = std::ranges::find_if(keys_, [&](size_t key) { return a.row[key] != b.row[key]; });
        return differing != keys_.end() && a.row[*differing] < b.row[*differing];
    });
    for (Group& group : groups_) {
        const auto place_end = group.row.begin() + static_cast<ptrdiff_t>(place_width_);
        if (spread_) add_spread(group, ranks_at[Row(group.row.begin(), place_end)]);
        table_.rows.push_back(std::move(group.row));
    }
    if (spread_) {
        const Column spread = table_.columns[*spread_];
        const bool is_shown = ranks_.size() > 1 && spread.is_shown;
        for (const std::string name : {"min", "mean", "max"})
            table_.columns.push_back({name + spread.name.substr(spread.name.rfind('_')), spread.unit, Combine::latest,
                                      spread.estimated_if, is_shown});
        table_.columns.push_back({"max_rank", Unit::id, Combine::latest, "", false});
    }
    for (size_t i = 0; i < place_width_; i++) table_.order.push_back({table_.columns[i].name});
    // The greatest rows come first, whoever's they are.
    const bool is_ranking = !order.empty() && order.front().is_descending;
    table_.order.insert(is_ranking ? table_.order.begin() : table_.order.end(), order.begin(), order.end());
    groups_.clear();
    return std::move(table_);
}

}  // namespace parscope::table
