// A run, and what has been worked out from it so far. Each part is computed when it is first asked for.
#pragma once

#include "analysis/waiting/waiting.hpp"
#include "table/grouping.hpp"

namespace parscope::analysis {

class Analysis {
public:
    explicit Analysis(const Run& analysed) : run(analysed), overview(overview_of(analysed)) {}

    const Profile& profile() const;
    const Standstill& standstill() const;
    const Waiting& waiting() const;

    const Run& run;
    const Overview overview;

private:
    mutable std::optional<Profile> profile_;
    mutable std::optional<Standstill> standstill_;
    mutable std::optional<Waiting> waiting_;
};

// What a table is asked about.
struct Query {
    const Analysis& analysis;
    table::By by = table::By::nothing;
    std::vector<std::pair<int, int>> ranks;  // ranges, ends included; none means all

    // For a table that may be huge: drops the rows so far that will not be shown.
    std::function<void(table::Table&)> trim;

    const Run& run() const { return analysis.run; }

    bool includes(int rank) const;
    bool includes(const Process& process) const { return process.rank && includes(*process.rank); }

    // Throws if ranks were chosen, and the run has none of them.
    void require_ranks() const;

    // The chosen ranks and their children.
    std::vector<const Process*> processes() const;
    std::vector<RankTime> rank_times() const;

    table::Where where(const Process& process, std::optional<uint32_t> thread = {}) const;

    // By `least` if less was asked for.
    table::Grouping grouping(std::vector<table::Column> columns, const std::string& spread = {},
                             table::By least = table::By::nothing) const;
};

}  // namespace parscope::analysis
