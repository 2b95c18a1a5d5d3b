#include "analysis/table/totals.hpp"

#include <sstream>

#include "analysis/table/grouping.hpp"

namespace parscope::table {

std::vector<std::string> column_names(std::string_view list) {
    std::vector<std::string> names;
    std::istringstream all{std::string(list)};
    for (std::string name; getline(all, name, ',');) names.push_back(name);
    return names;
}

Table totals(const Table& table, const std::vector<std::string>& names) {
    if (table.rows.empty()) return {};
    std::vector<size_t> positions;
    std::vector<Column> columns;
    columns.reserve(names.size());
    for (const std::string& name : names)
        columns.push_back(table.columns[positions.emplace_back(table.position(name))]);
    Grouping grouping(std::move(columns), By::nothing, {});
    for (const Row& row : table.rows) {
        Row kept;
        for (const size_t position : positions) kept.push_back(row[position]);
        grouping.add({}, std::move(kept));
    }
    return grouping.finish({});
}

}  // namespace parscope::table
