// The tables `waits` and `critical-path`.
#include "analysis/code/names.hpp"
#include "analysis/code/tables.hpp"
#include "analysis/columns.hpp"
#include "analysis/imported.hpp"
#include "analysis/mpi/waiting/late_gpus.hpp"
#include "analysis/regions/causes.hpp"

namespace parscope::analysis::tables {
namespace {

Value name_or_null(const Run& run, std::optional<FunctionId> function) {
    return function ? Value(run.code.name_of(*function)) : Value();
}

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
                                               {"within"},
                                               time_column("wait_s", "estimated"),
                                               id_column("cause_rank"),
                                               {"cause_function"},
                                               {"cause_label"},
                                               {"cause_region"},
                                               id_column("cause_gpu"),
                                               before,
                                               hidden({"file"}),
                                               hidden(id_column("line")),
                                               flag_column("estimated")},
                                              {}, table::By::rank);
    LateRegions late_regions(run);
    for (const Wait& wait : query.analysis.waiting().waits) {
        if (!query.includes(*wait.waiter.process)) continue;
        const model::Place& caller = run.code.caller_of(wait.waiter.site);
        const bool is_unsampled = !wait.is_sampled && wait.next_site != 0 && wait.on_gpu == nullptr;
        const Region* region = late_regions.of(wait);
        grouping.add(query.where(*wait.waiter.process, wait.waiter.thread),
                     {name_of(wait.kind), run.code.sites[wait.waiter.site].function, run.code.name_of(caller.function),
                      name_if_any(run.code, query.analysis.names().wanted_by(wait.waiter.site).function),
                      wait.time / 1e9, wait.cause != nullptr ? integer_or_null(wait.cause->rank) : Value(),
                      wait.on_gpu != nullptr ? Value(work_name(*wait.on_gpu)) : name_or_null(run, wait.function),
                      wait.on_gpu != nullptr ? Value() : label_or_null(query, wait.function.value_or(FunctionId())),
                      region != nullptr ? Value(region->name) : Value(),
                      wait.on_gpu != nullptr ? ordinal_of(*wait.on_gpu) : Value(),
                      is_unsampled ? Value(run.code.sites[wait.next_site].function) : Value(),
                      text_or_null(run.code.files[caller.file]), line_or_null(caller.line), wait.is_estimated});
    }
    Table result = grouping.finish({{"wait_s", true}});
    hide_if_repeated(result, "within", "caller");
    return result;
}

Table critical_path(const Query& query) {
    table::Grouping grouping = query.grouping(
        {{"function"}, {"label"}, time_column("time_s", "estimated"), flag_column("estimated")}, {}, table::By::rank);
    double all = 0;
    for (const PathPart& part : query.analysis.waiting().critical_path) {
        all += part.time / 1e9;
        if (part.time > 0 && query.includes(*part.process))
            grouping.add(
                query.where(*part.process),
                {part.function ? query.run().code.name_of(*part.function) : "(not sampled)",
                 label_or_null(query, part.function.value_or(FunctionId())), part.time / 1e9, part.is_estimated});
    }
    Table result = grouping.finish({{"time_s", true}});
    result.derive({"share", Unit::share}, [&, time = result.position("time_s")](const Row& row) {
        return share_of(number_in(row[time]), all);
    });
    if (lacks_partners(query.analysis)) {
        result.rows.clear();
        result.note = query.analysis.waiting().is_partial()
                          ? "Too little of the log was read."
                          : "The imported recording lacks the partners of too many calls.";
    }
    return result;
}

const DeclaredTable waits_table({.name = "waits",
                                 .description = "Who waited, where, for whom, and what the late rank ran",
                                 .make = waits,
                                 .basis = Basis::waiting,
                                 .takes_by = true,
                                 .on_page = {Page::communication},
                                 .probe = schema::Probe::mpi});

const DeclaredTable critical_path_table({.name = "critical-path",
                                         .description = "The work that decided how long the run took",
                                         .make = critical_path,
                                         .basis = Basis::waiting,
                                         .takes_by = true,
                                         .on_page = {Page::communication},
                                         .probe = schema::Probe::mpi});

}  // namespace parscope::analysis::tables
