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
                            "Where `cause_before` is given, no sample shows the cause: it lies in `cause_function`, "
                            "before that call, and was too brief to sample, in the kernel or off the CPU."};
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
                {part.function ? query.run().code.name_of(*part.function) : not_sampled,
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
    } else if (std::ranges::any_of(query.analysis.waiting().critical_path,
                                   [](const PathPart& part) { return part.time > 0 && !part.function; })) {
        result.note = not_sampled_note;
    }
    return result;
}

constexpr table::TableMeaning about_waits{
    .rows =
        "The wait states, with their root causes: a row for each waiting rank, call site, kind and cause. A call with "
        "several partners waits for the last of them. Failed polls are waiting from the posting of their request until "
        "its partner arrives.",
    .columns = {
        meanings::world,
        {"rank", "id", "The rank that waited."},
        {"kind", "text",
         "Until when the call waits.\n"
         "`late_sender`: the matching send begins. This holds for receives, probes, and the waits and tests that "
         "finish them. A posted message may also be held until its sender is back in MPI.\n"
         "`late_receiver`: the matching receive begins, if the send is still in progress. The message may then be held "
         "until its receiver is back in MPI.\n"
         "`collective`: the last member that it needs enters. That is the root for a broadcast or scatter, the lower "
         "ranks for a scan, all for the root of a reduction or gather, the neighbours for a neighbourhood collective, "
         "and all otherwise. Any other member may hold it too. Fences, and calls that make communicators or make and "
         "free windows, count as collective.\n"
         "`late_target`: the targets of `MPI_Win_start` or `MPI_Win_complete` have posted.\n"
         "`late_origin`: the origins of `MPI_Win_wait` or `MPI_Win_test` begin to complete.\n"
         "`no_progress`: the target of a lock, unlock, flush or access is back in MPI. Some libraries serve a window "
         "only then.\n"
         "`lock`: another rank begins to unlock the same window, where one of the two locks is exclusive.\n"
         "`finalize`: the last rank enters `MPI_Finalize`. This is outside the summary's `wait_s`.\n"
         "`unknown`: the time is an estimate, and no logged call of that site shows a kind."},
        {"function", "text", "The MPI function in which it waited."},
        meanings::caller,
        {"within", "text", "The code that wanted the call, above any wrappers, as in the table `sites`."},
        meanings::file,
        meanings::line,
        {"wait_s", "seconds", "For how long it waited."},
        {"cause_rank", "id",
         "The straggler: the late rank at the start of the chain. A rank that was late because it had waited itself "
         "passes that much of the blame on."},
        {"cause_function", "text",
         "What the late rank ran meanwhile: the function in which its samples differ from those of the rank that "
         "waited for it directly, or the MPI call that it was in."},
        {"cause_label", "text", "The label of that function, if it has no name."},
        {"cause_before", "text",
         "The late rank's next MPI call, if it left no useful samples: in the kernel, queued for a CPU, or in waits of "
         "a few microseconds. `cause_function` then made that call."},
        {"cause_region", "text",
         "The innermost region that holds most of the time by which the late rank took longer on its way to the call."},
        {"cause_gpu", "id",
         "The late rank's GPU, if calls of CUDA make up over half of that time. `cause_function` is then the kernel or "
         "copy with the greatest excess."},
        meanings::logged_waiting_estimated}};

constexpr table::TableMeaning about_critical_path{
    .rows =
        "A row for each rank and function on the critical path. The path runs back from the last rank to finish, and "
        "crosses to the late rank at each wait state. It is as long as the time from `MPI_Init` to `MPI_Finalize`. "
        "Only a function on it can shorten the run.",
    .columns = {meanings::world,
                meanings::rank,
                {"function", "text", "The function or the MPI call, or `(not sampled)`."},
                meanings::label,
                {"time_s", "seconds", "Its time on the path."},
                {"share", "share", "That time as a share of the whole path."},
                meanings::logged_waiting_estimated}};

const DeclaredTable waits_table({.name = "waits",
                                 .description = "Who waited, where, for whom, and what the late rank ran",
                                 .about = about_waits,
                                 .make = waits,
                                 .basis = Basis::waiting,
                                 .takes_by = true,
                                 .on_page = {Page::communication},
                                 .probe = schema::Probe::mpi});

const DeclaredTable critical_path_table({.name = "critical-path",
                                         .description = "The work that decided how long the run took",
                                         .about = about_critical_path,
                                         .make = critical_path,
                                         .basis = Basis::waiting,
                                         .takes_by = true,
                                         .on_page = {Page::communication},
                                         .probe = schema::Probe::mpi});

}  // namespace parscope::analysis::tables
