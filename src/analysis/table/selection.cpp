#include "analysis/table/selection.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "analysis/table/order.hpp"
#include "error/error.hpp"
#include "error/regex.hpp"

namespace parscope::table {
namespace {

// Names such as `operator()` and `lmp+0x10` match as they are written, too.
void keep_matching_rows(Table& table, const std::string& pattern) {
    std::optional<Regex> regex;
    std::string why_invalid;
    try {
        regex.emplace(pattern, Regex::Case::ignored);
    } catch (const Error& error) {
        why_invalid = error.what();
    }
    const auto matches = [&](const Value& value) {
        const auto* text = std::get_if<std::string>(&value);
        return text != nullptr && (text->find(pattern) != std::string::npos || (regex && regex->is_in(*text)));
    };
    std::erase_if(table.rows, [&](const Row& row) {
        for (size_t i = 0; i < row.size(); i++)
            if (table.columns[i].is_searched && matches(row[i])) return false;
        return true;
    });
    if (table.rows.empty() && !regex)
        throw Error(
            fmt::format("--match '{}' is in no row, and is not a regular expression: {}", pattern, why_invalid));
}

// Amounts go greatest first, and names and numbers of things least first.
Order order_of(const Table& table, const std::string& asked) {
    const size_t colon = asked.rfind(':');
    const std::string column = asked.substr(0, colon);
    const Unit unit = table.columns[table.position(column)].unit;
    if (colon == std::string::npos) return {column, unit != Unit::text && unit != Unit::id};
    const std::string direction = asked.substr(colon + 1);
    if (direction != "asc" && direction != "desc") throw unknown_name("direction", direction, {"asc", "desc"});
    return {column, direction == "desc"};
}

void sort_by(Table& table, const std::vector<Order>& order) {
    std::vector<std::pair<size_t, bool>> keys;
    keys.reserve(order.size());
    for (const Order& key : order) keys.emplace_back(table.position(key.column), key.is_descending);
    std::ranges::stable_sort(table.rows, [&](const Row& a, const Row& b) {
        for (const auto& [i, is_descending] : keys) {
            if (a[i] != b[i]) return is_before(a[i], b[i], is_descending);
        }
        return false;
    });
}

}  // namespace

void sort_rows(Table& table) { sort_by(table, table.order); }

void select_rows(Table& table, const Selection& selection) {
    if (!selection.match.empty()) keep_matching_rows(table, selection.match);
    std::vector<Order> order;
    order.reserve(selection.sort.size());
    for (const std::string& asked : selection.sort) order.push_back(order_of(table, asked));
    const bool is_tree = !table.weight.empty() && order.empty();
    order.insert(order.end(), table.order.begin(), table.order.end());
    sort_by(table, order);
    if (selection.top == 0 || table.rows.size() <= selection.top) return;
    if (is_tree) sort_by(table, {{table.weight, true}});
    table.rows_left_out += table.rows.size() - selection.top;
    table.rows.resize(selection.top);
    if (is_tree) sort_by(table, order);
}

std::vector<size_t> select_columns(const Table& table, const Selection& selection) {
    std::vector<size_t> positions(selection.columns.empty() ? table.columns.size() : 0);
    std::iota(positions.begin(), positions.end(), 0);
    for (const std::string& name : selection.columns)
        if (std::ranges::count(positions, table.position(name)) == 0) positions.push_back(table.position(name));
    return positions;
}

}  // namespace parscope::table
