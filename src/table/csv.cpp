#include <fmt/core.h>

#include "table/render.hpp"

namespace parscope::table {
namespace {

std::string field_of(const Value& value) {
    if (const auto* flag = std::get_if<bool>(&value)) return *flag ? "true" : "false";
    if (const auto* whole = std::get_if<int64_t>(&value)) return std::to_string(*whole);
    if (const auto* real = std::get_if<double>(&value)) return fmt::format("{}", *real);
    std::string text = as_utf8(text_in(value));
    // A spreadsheet would take it for a formula.
    if (!text.empty() && std::string_view("=+-@\t\r").find(text[0]) != std::string_view::npos) text.insert(0, "'");
    if (text.find_first_of(",;\"\r\n\t") == std::string::npos) return text;
    std::string quoted = "\"";
    for (const char letter : text) quoted.append(letter == '"' ? 2 : 1, letter);
    return quoted + '"';
}

}  // namespace

std::string as_csv(const Table& table, const Selection& selection) {
    const std::vector<size_t> positions = select_columns(table, selection);
    std::string text;
    for (const size_t position : positions) text += table.columns[position].name + ',';
    text.back() = '\n';
    for (const Row& row : table.rows) {
        for (const size_t position : positions) text += field_of(row[position]) + ',';
        text.back() = '\n';
    }
    return text;
}

}  // namespace parscope::table
