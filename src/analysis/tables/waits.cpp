// The tables `waits`, `critical-path` and `efficiency`.
#include "analysis/tables/columns.hpp"

namespace parscope::analysis::tables {
namespace {

Value name_or_null(const Run& run, std::optional<model::FunctionId> function) {
    return function ? Value(run.code.name_of(*function)) : Value();
}

Value ratio(double part, double whole) { return whole > 0 ? Value(std::min(part / whole, 1.0)) : Value(); }

}  // namespace

Table waits(const Query& query) {
    const Run& run = query.run();
    const Column before{.name = "cause_before",
                        .note =
                            "Where `cause_before` is given, no sample shows the cause: it lies before that call in "
                            "`cause_function`, and is brief, in the kernel or off the CPU."};
    table::Grouping grouping = query.grouping({{"kind"},
                                               {"function"},
                                               {"caller"},
                                               time_column("wait_s", "estimated"),
                                               id_column("cause_rank"),
                                               {"cause_function"},
                                               before,
                                               hidden({"file"}),
                                               hidden(id_column("line")),
                                               flag_column("estimated")},
                                              {}, table::By::rank);
    for (const Wait& wait : query.analysis.waiting().waits) {
        if (!query.includes(*wait.waiter.process)) continue;
        const model::Place& caller = run.code.caller_of(wait.waiter.site);
        const bool is_unsampled = !wait.is_sampled && wait.next_site != 0;
        grouping.add(
            query.where(*wait.waiter.process, wait.waiter.thread),
            {name_of(wait.kind), run.code.sites[wait.waiter.site].function, run.code.name_of(caller.function),
             wait.time / 1e9, wait.cause != nullptr ? integer_or_null(wait.cause->rank) : Value(),
             name_or_null(run, wait.function), is_unsampled ? Value(run.code.sites[wait.next_site].function) : Value(),
             text_or_null(run.code.files[caller.file]), line_or_null(caller.line), wait.is_estimated});
    }
    return grouping.finish({{"wait_s", true}});
}

Table critical_path(const Query& query) {
    table::Grouping grouping = query.grouping(
        {{"function"}, time_column("time_s", "estimated"), flag_column("estimated")}, {}, table::By::rank);
    double all = 0;
    for (const PathPart& part : query.analysis.waiting().critical_path) {
        all += part.time / 1e9;
        if (part.time > 0 && query.includes(*part.process))
            grouping.add(query.where(*part.process),
                         {part.function ? query.run().code.name_of(*part.function) : "(not sampled)", part.time / 1e9,
                          part.is_estimated});
    }
    Table result = grouping.finish({{"time_s", true}});
    result.derive({"share", Unit::share},
                  [&, time = result.position("time_s")](const Row& row) { return ratio(number_in(row[time]), all); });
    return result;
}

// The worlds of a script are taken to run one after another.
Table efficiency(const Query& query) {
    const std::vector<WorldReplay>& worlds = query.analysis.waiting().worlds;
    const std::vector<RankTime> ranks = query.rank_times();
    double mean = 0;
    double most = 0;
    double span = 0;
    double ideal = 0;
    bool has_ideal = query.ranks.empty();
    bool is_estimated = false;
    for (size_t world = 0; world < worlds.size(); world++) {
        std::vector<double> computing;
        for (const RankTime& rank : ranks)
            if (rank.process->world == static_cast<int>(world)) computing.push_back(seconds(rank.computing()));
        if (computing.empty() || worlds[world].span == 0) continue;
        for (const double time : computing) mean += time / static_cast<double>(computing.size());
        const double world_most = std::ranges::max(computing);
        most += world_most;
        span += std::max(seconds(worlds[world].span), world_most);
        ideal += std::max(worlds[world].ideal_span.value_or(0) / 1e9, world_most);
        has_ideal &= worlds[world].ideal_span.has_value();
        is_estimated |= worlds[world].is_estimated;
    }
    const auto factor = [](std::string name, std::string estimated_if = {}) {
        return Column{std::move(name), Unit::share, Combine::latest, std::move(estimated_if)};
    };
    return {.columns = {factor("parallel"), factor("load_balance"), factor("communication"),
                        factor("serialisation", "estimated"), factor("transfer", "estimated"), time_column("span_s"),
                        time_column("ideal_span_s", "estimated"), flag_column("estimated")},
            .rows = {{ratio(mean, span), ratio(mean, most), ratio(most, span), has_ideal ? ratio(most, ideal) : Value(),
                      has_ideal ? ratio(ideal, span) : Value(), span > 0 ? span : Value(),
                      has_ideal && span > 0 ? ideal : Value(), is_estimated}},
            .note = query.run().has_mpi ? "" : "The run has no MPI."};
}

}  // namespace parscope::analysis::tables
