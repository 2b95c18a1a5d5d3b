// A run, and what has been worked out from it so far. Each part is computed when it is first asked for.
#pragma once

#include "analysis/mpi/waiting/waiting.hpp"
#include "analysis/table/grouping.hpp"

namespace parscope::model {
struct Loops;
}

namespace parscope::analysis {

class Names;
struct Steps;
struct Workers;

// What a result rests on, each including those before it: what the run records, its nodes' aligned clocks, or the
// analysis of waiting.
enum class Basis : uint8_t { records, clocks, waiting };

class Analysis {
public:
    explicit Analysis(const Run& analysed, WorkLimit its_limit = WorkLimit::of_user())
        : run(analysed), overview(overview_of(analysed)), work_limit(its_limit) {}

    const Profile& profile() const;
    const Names& names() const;
    const Steps& steps() const;
    const model::Loops& loops() const;
    const WaitForGraph& wait_for_graph() const;

    // What `parscope analyze` has stored, or else from as much of the log as the work limit allows.
    const Waiting& waiting() const;

    // By node, and from the whole log.
    const std::vector<Shift>& shifts() const;

    // What `parscope analyze` has stored, or null.
    const Waiting* cached_waiting() const;

    // What results with that basis lack, since the log was too long or is damaged. Empty if nothing.
    std::string caveat(Basis basis) const;

    // From the whole log, however long.
    Waiting whole_waiting(const Workers& workers) const;

    const Run& run;
    const Overview overview;
    const WorkLimit work_limit;

private:
    mutable std::optional<Profile> profile_;
    mutable std::shared_ptr<const Names> names_;
    mutable std::shared_ptr<const Steps> steps_;
    mutable std::shared_ptr<const model::Loops> loops_;
    mutable std::optional<WaitForGraph> wait_for_graph_;
    mutable std::optional<std::optional<Waiting>> cached_;
    mutable std::optional<Waiting> waiting_;
    mutable std::optional<Alignment> clocks_;
};

// What a table is asked about.
struct Query {
    const Analysis& analysis;
    table::By by = table::By::nothing;
    std::vector<std::pair<int, int>> ranks;  // ranges, ends included; none means all

    // For a table that may be huge: drops the rows so far that will not be shown.
    std::function<void(table::Table&)> trim;

    // Whether a sum over the samples of very many ranks may be estimated from those that the profile keeps.
    bool may_estimate = false;

    const Run& run() const { return analysis.run; }

    bool includes(int rank) const;
    bool includes(const Process& process) const { return process.rank && includes(*process.rank); }

    // Throws if ranks were chosen, and the run has none of them.
    void require_ranks() const;

    // The chosen ranks and their children.
    std::vector<const Process*> processes() const;

    // Where they are summed, it leaves out those that are not counted, unless they were chosen.
    std::vector<RankTime> rank_times() const;

    table::Where where(const Process& process, std::optional<uint32_t> thread = {}) const;

    // By `least` if less was asked for.
    table::Grouping grouping(std::vector<table::Column> columns, const std::string& spread = {},
                             table::By least = table::By::nothing) const;
};

}  // namespace parscope::analysis
