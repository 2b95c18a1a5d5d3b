#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "report/text/render.hpp"

namespace parscope::text {

using namespace table;

namespace {

constexpr size_t widest_text = 60;

struct Shown {
    std::string heading;
    std::vector<std::string> cells;
    bool is_text = false;
    size_t width = 0;
};

std::string cell_text(const Value& value, Unit unit, int decimals) {
    if (is_null(value)) return "-";
    if (const auto* flag = std::get_if<bool>(&value)) return *flag ? "yes" : "no";
    if (const auto* text = std::get_if<std::string>(&value)) return printable(*text);
    if (const auto* whole = std::get_if<int64_t>(&value))
        return unit == Unit::id ? std::to_string(*whole) : with_commas(*whole);
    const double number = number_in(value);
    if (unit == Unit::share) return fmt::format("{:.1f}%", 100 * number);
    if (unit == Unit::seconds) return fmt::format("{:.{}f}", number, decimals);
    return number >= 1000 && number < 1e18 ? with_commas(std::llround(number)) : fmt::format("{:.4g}", number);
}

// Enough for all but the shortest times to show.
int decimals_for(const Table& table) {
    std::vector<double> times;
    for (const Row& row : table.rows)
        for (size_t i = 0; i < row.size(); i++)
            if (table.columns[i].unit == Unit::seconds && number_in(row[i]) > 0) times.push_back(number_in(row[i]));
    std::ranges::sort(times);
    return !times.empty() && times[times.size() / 10] < 1e-3 ? 6 : 3;
}

Shown show(const Table& table, size_t position, int decimals, bool is_whole, bool& has_estimates) {
    const Column& column = table.columns[position];
    Shown shown{column.name, {}, column.unit == Unit::text, column.name.size()};
    for (const Row& row : table.rows) {
        std::string cell = cell_text(row[position], column.unit, column.name.ends_with("step_s") ? 6 : decimals);
        if (!is_whole && column.name == "file") cell = base_name(cell);
        if (!is_whole && table.rows.size() > 1 && shown.is_text && column.combine == Combine::key)
            cell = (column.name == "path" || cell.starts_with('/') ? shortened_in_front : shortened)(cell, widest_text);
        if (column.name == table.indented)
            cell.insert(0, static_cast<size_t>(number_in(row[table.position("depth")])), ' ');
        if (!column.estimated_if.empty() && !is_null(row[position]) &&
            number_in(row[table.position(column.estimated_if)]) != 0) {
            cell.insert(0, "~");
            has_estimates = true;
        }
        shown.width = std::max(shown.width, width_of(cell));
        shown.cells.push_back(std::move(cell));
    }
    return shown;
}

std::string line_of(const std::vector<Shown>& columns, const auto& cell_of) {
    std::string line;
    for (const Shown& column : columns) {
        const std::string& cell = cell_of(column);
        line += column.is_text ? padded(cell, column.width) : std::string(column.width - width_of(cell), ' ') + cell;
        line += "  ";
    }
    return line.erase(line.find_last_not_of(' ') + 1);
}

// For rows that are too wide to lie side by side.
std::string as_records(const std::vector<Shown>& columns, size_t rows, Style style) {
    size_t width = 0;
    for (const Shown& column : columns) width = std::max(width, column.heading.size() + 2);
    std::string text;
    for (size_t row = 0; row < rows; row++) {
        if (row != 0) text += '\n';
        for (const Shown& column : columns)
            text += style(Style::bold, padded(column.heading, width)) + wrapped(column.cells[row], width) + '\n';
    }
    return text;
}

}  // namespace

std::string as_text(const Table& table, const Selection& selection, Style style) {
    constexpr size_t widest_line = 160;
    const bool is_chosen = !selection.columns.empty();
    const int decimals = decimals_for(table);
    bool has_estimates = false;
    std::vector<Shown> columns;
    size_t width = 0;
    bool has_prose = false;
    std::string notes = table.note.empty() ? "" : printable(table.note) + ' ';
    for (const size_t position : select_columns(table, selection)) {
        const bool is_empty = !table.rows.empty() &&
                              std::ranges::all_of(table.rows, [&](const Row& row) { return is_null(row[position]); });
        if (!is_chosen && (is_empty || !table.columns[position].is_shown)) continue;
        const Shown& shown = columns.emplace_back(show(table, position, decimals, is_chosen, has_estimates));
        width += shown.width + 2;
        if (!table.columns[position].note.empty()) notes += table.columns[position].note + ' ';
        has_prose |= shown.is_text && table.columns[position].combine == Combine::latest && shown.width > widest_text;
    }

    std::string text;
    if (!is_chosen && (has_prose || (table.rows.size() == 1 && width > widest_line))) {
        text = as_records(columns, table.rows.size(), style);
    } else {
        text = style(Style::bold, line_of(
                                      columns, [](const Shown& column) -> auto& { return column.heading; })) +
               '\n';
        for (size_t row = 0; row < table.rows.size(); row++)
            text += line_of(
                        columns, [&](const Shown& column) -> auto& { return column.cells[row]; }) +
                    '\n';
    }
    if (has_estimates) notes += "~ marks an estimate. ";
    if (table.rows_left_out != 0)
        notes += fmt::format("{} more; --top 0 shows all. ", counted(static_cast<int64_t>(table.rows_left_out), "row"));
    if (!notes.empty()) text += style(Style::faint, wrapped(notes, 0)) + '\n';
    return text;
}

}  // namespace parscope::text
