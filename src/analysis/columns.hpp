// Short ways to write the columns and values that many tables have.
#pragma once

#include "analysis/table/format.hpp"
#include "analysis/tables.hpp"

namespace parscope::analysis::tables {

using table::Column;
using table::Combine;
using table::integer;
using table::null;
using table::number_in;
using table::Row;
using table::Table;
using table::text_or_null;
using table::Unit;
using table::Value;

inline Column id_column(std::string name) { return {std::move(name), Unit::id}; }
inline Column prose_column(std::string name) { return {std::move(name), Unit::text, Combine::latest}; }
inline Column count_column(std::string name) { return {std::move(name), Unit::count, Combine::sum}; }
inline Column bytes_column(std::string name) { return {std::move(name), Unit::bytes, Combine::sum}; }

inline Column time_column(std::string name, std::string estimated_if = {}) {
    return {std::move(name), Unit::seconds, Combine::sum, std::move(estimated_if)};
}

inline Column least_column(std::string name, Unit unit) { return {std::move(name), unit, Combine::least}; }
inline Column greatest_column(std::string name, Unit unit) { return {std::move(name), unit, Combine::greatest}; }

inline Column hidden(Column column) {
    column.is_shown = false;
    return column;
}

inline Column flag_column(std::string name) { return hidden({std::move(name), Unit::flag, Combine::greatest}); }

inline Column world_column(const Run& run) {
    return {.name = "world", .unit = Unit::id, .is_shown = run.worlds.size() > 1};
}

template <class Integer>
Value integer_or_null(const std::optional<Integer>& number) {
    return number ? integer(*number) : Value();
}

template <class Time>
Value seconds_or_null(const std::optional<Time>& time) {
    return time ? Value(static_cast<double>(*time) / 1e9) : Value();
}

// Null for what the run does not cover.
inline Value only_if(bool is_known, Value value) { return is_known ? std::move(value) : Value(); }

inline Value number_or_null(std::optional<double> number) { return number ? Value(*number) : Value(); }
inline Value share_of(double part, double whole) { return whole > 0 ? Value(std::min(part / whole, 1.0)) : Value(); }

inline Value line_or_null(uint32_t line) { return line == 0 ? Value() : integer(line); }

// For a table with a row for each thing in the log. It drops rows that will not be shown, and throws at too many.
void add_logged_row(const Query& query, Table& table, const std::string& name, Row row);

inline Value caller_name(const Run& run, SiteId site) { return run.code.name_of(run.code.caller_of(site).function); }

}  // namespace parscope::analysis::tables
