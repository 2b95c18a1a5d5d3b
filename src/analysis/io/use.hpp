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

inline constexpr table::ColumnMeaning use_meanings[] = {
    {"opens", "count", "The opens that succeeded."},
    {"reads", "count", "The reads that succeeded, as the kernel gets them."},
    {"writes", "count",
     "The writes, likewise: a stream's whole buffer is one write. `copy_file_range`, `sendfile` and `splice` count as "
     "a read and a write."},
    {"seeks", "count", "The seeks."},
    {"syncs", "count", "The calls such as `fsync`."},
    {"lookups", "count",
     "Other calls about a file, such as `stat`, `unlink`, `ftruncate` and locks, and opens that failed. Outside MPI, "
     "waiting for a lock is blocked time."},
    {"read_bytes", "bytes", "The bytes that the reads returned."},
    {"written_bytes", "bytes", "The bytes that the writes took."},
    {"small_reads", "count", "The reads of less than 4 KiB."},
    {"small_writes", "count", "The writes of less than 4 KiB."},
    {"mean_read_bytes", "bytes", "`read_bytes` ÷ `reads`."},
    {"mean_write_bytes", "bytes", "`written_bytes` ÷ `writes`."},
    {"time_s", "seconds", "The time in all the calls: `read_s` + `write_s` + `sync_s` + `metadata_s`."},
    {"read_s", "seconds", "The time in reads."},
    {"write_s", "seconds", "The time in writes."},
    {"sync_s", "seconds", "The time in syncs."},
    {"metadata_s", "seconds", "The time in opening, closing, seeking and lookups."},
    {"read_bytes_per_s", "bytes/s",
     "The bandwidth of reading: `read_bytes` ÷ `read_s`. That is the rate of one rank, and not of all together."},
    {"written_bytes_per_s", "bytes/s", "The same for writing, with the time in syncs."},
    {"estimated", "flag", "The times are estimates, because only some of the tiny, frequent calls were timed."}};

}  // namespace parscope::analysis::io
