// What the tables of samples have in common. Their weights are seconds, or with --sample-on a counter's events.
#pragma once

#include "analysis/columns.hpp"

namespace parscope::analysis::tables {

class SampledTable {
public:
    // Its columns are `keys`, then a pair for seconds and events for each of `amounts`, which spreads and orders by
    // the first of them. `has_calls` adds the counts of an imported run.
    SampledTable(const Query& query, std::vector<Column> keys, std::vector<std::string> amounts,
                 bool has_calls = false);

    // Calls `visit(where, paths)` for each thread. Shares are of what it has visited. If the last amount is "wall", the
    // paths have the time off the CPU too.
    void for_each_thread(const std::function<void(const table::Where&, const std::map<PathId, PathWeight>&)>& visit);

    // The same with the samples themselves.
    void for_each_threads_samples(
        const std::function<void(const Process&, uint32_t thread, const std::vector<Sample>&)>& visit);

    // `samples` are those behind the first amount.
    void add(const table::Where& where, Row keys, const std::vector<std::optional<int64_t>>& weights, int64_t samples,
             Value calls = {});

    Table finish();

    std::string column_of(const std::string& amount) const {
        return amount + (profile_.weighs_time ? "_s" : "_events");
    }

private:
    std::vector<Column> all_columns(std::vector<Column> keys) const;

    const Query& query_;
    const Profile& profile_;
    std::vector<std::string> amounts_;
    bool has_calls_;
    std::vector<const Process*> processes_;
    double scale_ = 1;   // if they stand for more
    bool is_estimated_;  // what the stacks say
    std::optional<table::Grouping> totals_;
    table::Grouping grouping_;
};

inline constexpr table::ColumnMeaning sampled_amounts[] = {
    {"self_s", "seconds", "The exclusive time: the sampled CPU time in user mode, without callees."},
    {"total_s", "seconds",
     "The inclusive time, with callees. Recursion counts once. It is null for imported samples without stacks."},
    {"self_events", "count", "With `--sample-on`, the counter's events in place of `self_s`, which is then null."},
    {"total_events", "count", "The same in place of `total_s`."},
    {"share", "share",
     "The time that the table is sorted by, as a share of all that was sampled in the job, or with `--by` in that "
     "node, rank or thread."},
    {"samples", "count",
     "The samples behind that time. A share p of n samples in all has a standard error of about √(p(1−p)/n)."},
    {"estimated", "flag",
     "The times are estimates: gprof shared them among callers by their numbers of calls, or a page read only some of "
     "very many ranks. Other runs lack this column."}};

}  // namespace parscope::analysis::tables
