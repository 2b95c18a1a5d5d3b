#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "report/text/render.hpp"

namespace parscope::text {

using namespace table;

namespace {

// Spreadsheets may trim what comes before the sign, and in East Asia take its wide form too.
bool looks_like_formula(std::string_view text) {
    if (text.starts_with('\t') || text.starts_with('\r')) return true;
    while (!text.empty() && static_cast<unsigned char>(text.front()) <= ' ') text.remove_prefix(1);
    return std::ranges::any_of(std::array{"=", "+", "-", "@", "\uff1d", "\uff0b", "\uff0d", "\uff20"},
                               [&](const char* sign) { return text.starts_with(sign); });
}

std::string field_of(const Value& value) {
    if (const auto* flag = std::get_if<bool>(&value)) return *flag ? "true" : "false";
    if (const auto* whole = std::get_if<int64_t>(&value)) return std::to_string(*whole);
    if (const auto* real = std::get_if<double>(&value)) return fmt::format("{}", *real);
    std::string text = as_utf8(text_in(value));
    if (looks_like_formula(text)) text.insert(0, "'");
    if (text.find_first_of(",;\"\r\n\t") == std::string::npos) return text;
    std::string quoted = "\"";
    for (const char letter : text) quoted.append(letter == '"' ? 2 : 1, letter);
    return quoted + '"';
}

}  // namespace

std::string as_csv(const Table& table, const Selection& selection) {
    const std::vector<size_t> positions = select_columns(table, selection);
    std::string text;
    for (const size_t position : positions) text += field_of(table.columns[position].name) + ',';
    text.back() = '\n';
    for (const Row& row : table.rows) {
        for (const size_t position : positions) text += field_of(row[position]) + ',';
        text.back() = '\n';
    }
    return text;
}

}  // namespace parscope::text
