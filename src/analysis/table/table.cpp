#include "analysis/table/table.hpp"

#include <algorithm>

#include "error/error.hpp"

namespace parscope::table {

bool Table::has(const std::string& column) const { return std::ranges::count(columns, column, &Column::name) != 0; }

size_t Table::position(const std::string& column) const {
    const auto found = std::ranges::find(columns, column, &Column::name);
    if (found != columns.end()) return found - columns.begin();
    std::vector<std::string> names;
    names.reserve(columns.size());
    for (const Column& known : columns) names.push_back(known.name);
    throw unknown_name("column", column, names);
}

double number_in(const Value& value) {
    if (const auto* whole = std::get_if<int64_t>(&value)) return static_cast<double>(*whole);
    if (const auto* flag = std::get_if<bool>(&value)) return *flag ? 1 : 0;
    const auto* real = std::get_if<double>(&value);
    return real != nullptr ? *real : 0;
}

const std::string& text_in(const Value& value) {
    static const std::string none;
    const auto* text = std::get_if<std::string>(&value);
    return text != nullptr ? *text : none;
}

}  // namespace parscope::table
