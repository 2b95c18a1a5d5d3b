#include "analysis/columns.hpp"
#include "analysis/mpi/waiting/file_split.hpp"
#include "analysis/mpi/waiting/single_calls.hpp"
#include "error/error.hpp"

namespace parscope::analysis::tables {

void add_logged_row(const Query& query, Table& table, const std::string& name, Row row) {
    constexpr size_t first_batch = 2048;  // one who takes them all away finds them in the processor's cache
    constexpr size_t batch = 20'000;
    constexpr size_t max_rows = 1'000'000;
    table.rows.push_back(std::move(row));
    const bool is_first_batch = table.rows.size() == first_batch && table.rows_left_out == 0;
    if (query.trim && (is_first_batch || table.rows.size() % batch == 0)) query.trim(table);
    if (table.rows.size() > max_rows)
        throw Error("the table '" + name + "' would have more than a million rows",
                    "Narrow it with --from and --to, --ranks, --match or --top.");
}

namespace {

// A list in braces would copy each value.
template <class... Values>
[[gnu::flatten]] Row row_of(Values&&... values) {
    Row row;
    row.reserve(sizeof...(values));
    (row.emplace_back(std::forward<Values>(values)), ...);
    return row;
}

// While a late rank is still writing, it is the file system that holds the others up.
Value wait_in(const SingleCall& call, const Process& process, const Run& run, const FileWaits& file_waits) {
    const format::Event& event = call.event;
    if (!call.waited_until) return {};
    const Nanoseconds until_all_came = *call.waited_until - event.start;
    if (run.code.sites[event.site].role == schema::Role::file) {
        const auto wait = wait_at(file_waits, process, (event.start + event.end) / 2);
        return seconds(std::min(wait.value_or(until_all_came), until_all_came));
    }
    const double density =
        static_cast<double>(event.busy) / static_cast<double>(std::max<Nanoseconds>(event.end - event.start, 1));
    return seconds(until_all_came) * density;
}

}  // namespace

Table events(const Query& query) {
    const Run& run = query.run();
    Table result{.columns = {world_column(run),
                             id_column("rank"),
                             id_column("thread"),
                             {"function"},
                             {"caller"},
                             time_column("start_s"),
                             time_column("wait_end_s"),
                             time_column("end_s"),
                             time_column("time_s"),
                             time_column("wait_s"),
                             id_column("peer"),
                             id_column("tag"),
                             bytes_column("size_bytes"),
                             count_column("calls")},
                 .order = {{"start_s"}, {"rank"}},
                 .note = run.job.budget == 0 ? "" : "Only with --trace is every call sure to be here."};
    const FileWaits file_waits = file_waits_of(run, query.analysis.shifts());
    const auto add = [&](const Track& track, const SingleCall& call) {
        const Process& process = *track.process;
        const format::Event& event = call.event;
        if (event.kind == schema::EventKind::skipped || !query.includes(process)) return;
        add_logged_row(query, result, "events",
                       row_of(integer_or_null(process.world), integer_or_null(process.rank), integer(track.thread),
                              run.code.sites[event.site].function, caller_name(run, event.site), seconds(event.start),
                              seconds_or_null(call.waited_until), seconds(event.end), seconds(event.busy),
                              wait_in(call, process, run, file_waits), call.peer >= 0 ? integer(call.peer) : Value(),
                              integer_or_null(call.tag), integer_or_null(call.bytes), integer(event.calls)));
    };
    for (const model::World& world : run.worlds) {
        const Tracks tracks(world, query.analysis.shifts());
        for_each_call(run, tracks, whole_log_of(tracks),
                      [&](const SingleCall& call) { add(tracks[call.track], call); });
    }
    return result;
}

constexpr table::TableMeaning about_events{
    .rows =
        "The trace: a row for each MPI call in the log, up to a million. With `--trace` that is every call but "
        "`MPI_Wtime`. A streak of failed polls is one row.",
    .columns = {meanings::world,
                meanings::rank,
                meanings::thread,
                {"function", "text", "The MPI function."},
                meanings::caller,
                {"start_s", "seconds", "When the call began, on the aligned clocks."},
                {"wait_end_s", "seconds",
                 "When its last partner came. It is null if the call was not matched with its partners."},
                {"end_s", "seconds", "When it returned."},
                {"time_s", "seconds", "The time in MPI. Of a streak of polls, it leaves out the time between them."},
                {"wait_s", "seconds",
                 "The part of that which is a wait state. In a collective MPI-IO call it is as in the table `mpi-io`."},
                {"peer", "id", "The partner that came last, or else the first that it names."},
                {"tag", "id", "The message's tag, if it has one."},
                {"size_bytes", "bytes", "The bytes that it moved. It is null for a call that moves none."},
                {"calls", "count", "1, or the polls in a streak."}}};

const DeclaredTable events_table({.name = "events",
                                  .description = "Single calls",
                                  .about = about_events,
                                  .make = events,
                                  .basis = Basis::clocks,
                                  .on_page = {Page::timeline},
                                  .probe = schema::Probe::mpi});

}  // namespace parscope::analysis::tables
