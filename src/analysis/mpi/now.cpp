#include "analysis/columns.hpp"

namespace parscope::analysis::tables {

Table now(const Query& query) {
    const Run& run = query.run();
    Table result{.columns = {world_column(run),
                             id_column("rank"),
                             id_column("thread"),
                             {"function"},
                             id_column("peer"),
                             id_column("tag"),
                             time_column("for_s"),
                             {"waits_for"},
                             {"caller"},
                             {"file"},
                             id_column("line"),
                             flag_column("polling")},
                 .order = {{"world"}, {"rank"}, {"thread"}}};
    const auto add = [&](const PendingCall& call) {
        const Process& process = *call.process;
        const std::optional<Rank> rank = process.rank ? process.rank : process.facts.launcher_rank;
        if (!rank || !query.includes(*rank)) return;
        const format::Awaited* awaited = call.awaited;
        const bool is_message = awaited != nullptr && awaited->kind != schema::PartKind::collective;
        const bool has_peer = awaited != nullptr && awaited->peer >= 0 && awaited->needs != schema::Needs::lower_ranks;
        const model::Place& caller = run.code.caller_of(call.now->site);
        result.rows.push_back({integer_or_null(process.world), integer(*rank), integer(call.now->thread),
                               run.code.sites[call.now->site].function, has_peer ? integer(awaited->peer) : Value(),
                               is_message && awaited->tag >= 0 ? integer(awaited->tag) : Value(), seconds(call.age),
                               text_or_null(call.waits_for->text()), run.code.name_of(caller.function),
                               text_or_null(run.code.files[caller.file]), line_or_null(caller.line),
                               call.now->is_polling});
    };
    for (const PendingCall& call : query.analysis.wait_for_graph().calls) add(call);
    // A process that is still in MPI_Init has no rank yet but the launcher's.
    for (const Process& process : run.processes)
        for (const format::Now& call : process.now)
            if (!process.is_rank) add({&process, &call, Range{call.since_ns, process.life().to}.length()});
    if (result.rows.empty()) result.note = "No rank is in an MPI call.";
    return result;
}

constexpr table::TableMeaning about_now{
    .rows = "A row for each MPI call that is in progress, or that a rank died in.",
    .columns = {meanings::world,
                meanings::rank,
                meanings::thread,
                {"function", "text", "The MPI function."},
                {"peer", "id",
                 "The rank that it names as its partner or root. It is null if there is none, or if any rank will do."},
                {"tag", "id", "The message's tag. It is null for a collective call, and if any tag will do."},
                {"for_s", "seconds", "For how long the call has lasted."},
                {"waits_for", "text", "The ranks that it waits for. Ranks that wait for each other are in a deadlock."},
                meanings::caller,
                meanings::file,
                meanings::line,
                {"polling", "flag", "The rank is in a loop of failed tests or probes, and not in one long call."}}};

const DeclaredTable now_table({.name = "now",
                               .description = "Each call in progress, or at death",
                               .about = about_now,
                               .make = now,
                               .on_page = {.page = Page::main, .load = Load::live},
                               .probe = schema::Probe::mpi});

}  // namespace parscope::analysis::tables
