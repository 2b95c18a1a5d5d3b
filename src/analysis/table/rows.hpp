// A table's sorted rows, read by the names of their columns.
#pragma once

#include "analysis/table/format.hpp"
#include "analysis/table/selection.hpp"

namespace parscope::table {

class Rows {
public:
    explicit Rows(Table rows) : table_(std::move(rows)) { sort_rows(table_); }

    const Table& table() const { return table_; }
    size_t size() const { return table_.rows.size(); }
    bool has_column(const std::string& column) const { return table_.has(column); }
    const Value& at(const std::string& column, size_t row) const { return table_.rows[row][table_.position(column)]; }
    bool has(const std::string& column, size_t row = 0) const { return row < size() && !is_null(at(column, row)); }
    double number(const std::string& column, size_t row = 0) const { return number_in(at(column, row)); }
    double sum(const std::string& column) const {
        double all = 0;
        for (size_t row = 0; row < size(); row++) all += number(column, row);
        return all;
    }
    const std::string& raw(const std::string& column, size_t row = 0) const { return text_in(at(column, row)); }
    std::string text(const std::string& column, size_t row = 0) const { return printable(raw(column, row)); }
    const char* mark(const std::string& flag, size_t row = 0) const { return number(flag, row) != 0 ? "~" : ""; }

private:
    Table table_;
};

}  // namespace parscope::table
