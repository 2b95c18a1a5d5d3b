// What the tables and rules about files have in common.
#pragma once

#include "analysis/columns.hpp"
#include "schema/io.hpp"

namespace parscope::analysis::io {

// One process's calls on one file, or on several that are summed.
struct Use {
    const Process& process;
    const model::Row<schema::File>& file;
    const model::Row<schema::Disk>* disk = nullptr;  // that holds it

    bool is_on_disk() const { return file.kind == "file" || file.kind == "folder"; }
    double bytes() const { return static_cast<double>(file.read_bytes + file.written_bytes); }
    Nanoseconds time() const { return file.reading + file.writing + file.syncing + file.metadata; }

    // As people see it: a folder's files are "/folder/*".
    std::string name() const;
};

// Those of the chosen ranks that did something in the range, or are open.
std::vector<Use> uses_of(const Query& query);

// The columns from `opens` to `time_s`, and one use's values for them.
std::vector<table::Column> use_columns();
void add_use(table::Row& row, const Use& use);

// Derives the rates and mean sizes from those columns.
void add_rates(table::Table& table);

// With a star for each number, as the names of a series of files have it in common.
std::string without_numbers(const std::string& path);

// Why there are no rows.
std::string why_no_files(const Query& query);

// Collects the ranks behind each row, for a column that lists them. Rows are known by their other key columns.
class RankLists {
public:
    explicit RankLists(table::By by) : by_(by) {}

    void add(const table::Where& where, const std::string& name);
    void derive(table::Table& table, table::Column column, const std::string& name_column) const;

private:
    table::By by_;
    std::map<std::pair<std::string, std::string>, std::vector<int>> ranks_;  // by node and name
};

}  // namespace parscope::analysis::io
