// The form of every result: rows of typed columns.
#pragma once

#include <cstdint>
#include <string>
#include <variant>
#include <vector>

namespace parscope::table {

// The first alternative is "not measured".
using Value = std::variant<std::monostate, bool, int64_t, double, std::string>;
using Row = std::vector<Value>;
inline constexpr std::monostate null;

enum class Unit { text, id, flag, count, bytes, seconds, share, number };

// What becomes of a column when rows are merged. Rows are merged if all their keys are equal.
enum class Combine { key, sum, least, greatest, latest };

struct Column {
    std::string name;
    Unit unit = Unit::text;
    Combine combine = Combine::key;
    std::string estimated_if;  // a flag column, true in rows where this one is an estimate
    bool is_shown = true;      // in text, unless it is asked for
    std::string note;          // for people, wherever the column is shown
    bool is_searched = true;   // by --match
};

struct Order {
    std::string column;
    bool is_descending = false;
};

struct Table {
    std::vector<Column> columns;
    std::vector<Row> rows;
    std::vector<Order> order;

    // A tree has `id`, `parent` and `depth`. Its top rows are those with most of this column, and text indents the
    // other.
    std::string weight;
    std::string indented;

    size_t rows_left_out = 0;
    std::string note;  // for people, such as why there are no rows

    // Throws for an unknown name.
    size_t position(const std::string& column) const;
    bool has(const std::string& column) const;

    // A new last column.
    template <class Formula>
    void derive(Column column, Formula formula) {
        for (Row& row : rows) row.push_back(formula(row));
        columns.push_back(std::move(column));
    }
};

inline bool is_null(const Value& value) { return value.index() == 0; }

// 0 for what is no number.
double number_in(const Value& value);
const std::string& text_in(const Value& value);

template <class Integer>
Value integer(Integer number) {
    return static_cast<int64_t>(number);
}

inline Value text_or_null(const std::string& text) { return text.empty() ? Value() : Value(text); }

}  // namespace parscope::table
