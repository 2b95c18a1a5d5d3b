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

}  // namespace parscope::analysis::tables
