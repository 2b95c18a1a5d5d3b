// Builds a table from rows that each belong to one thread, merging them as far as the user has asked.
#pragma once

#include <optional>
#include <unordered_map>

#include "analysis/table/table.hpp"

namespace parscope::table {

enum class By { nothing, node, rank, thread };

// Whose a row is.
struct Where {
    std::string node;
    std::optional<int> world;
    std::optional<int> rank;
    std::optional<int64_t> thread;
};

class Grouping {
public:
    // With `spread`, the table also gives that column's least, mean and greatest over `ranks`.
    Grouping(std::vector<Column> columns, By by, std::vector<Where> ranks, const std::string& spread = {});

    void add(const Where& where, Row row);

    Table finish(std::vector<Order> order);

    // If rows of only some ranks stand for all, the spread has only its mean.
    bool has_all_ranks = true;

private:
    using RankKey = std::pair<int, int>;
    struct Group {
        Row row;
        std::vector<std::pair<RankKey, double>> by_rank;  // a rank may be there more than once
    };

    bool has_key(const Row& row, const Row& other) const;
    Row place_of(const Where& where) const;
    void add_spread(Group& group, size_t ranks) const;

    Table table_;
    By by_;
    std::vector<Where> ranks_;
    size_t place_width_ = 0;
    std::optional<size_t> spread_;
    std::vector<size_t> keys_;  // columns
    std::vector<Group> groups_;
    std::unordered_multimap<size_t, size_t> by_hash_;
};

}  // namespace parscope::table
