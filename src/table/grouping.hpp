// Builds a table from rows that each belong to one thread, merging them as far as the user has asked.
#pragma once

#include <map>
#include <optional>

#include "table/table.hpp"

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

private:
    using RankKey = std::pair<int, int>;
    struct Group {
        Row row;
        std::map<RankKey, double> by_rank;
    };

    Row place_of(const Where& where) const;
    void add_spread(Group& group, const std::vector<RankKey>& ranks) const;

    Table table_;
    By by_;
    std::vector<Where> ranks_;
    size_t place_width_ = 0;
    std::optional<size_t> spread_;
    std::map<Row, Group> groups_;
};

}  // namespace parscope::table
