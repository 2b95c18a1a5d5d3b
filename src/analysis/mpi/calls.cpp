// The tables `mpi`, `sites` and `sizes`.
#include <fmt/core.h>

#include <cmath>

#include "analysis/code/names.hpp"
#include "analysis/code/tables.hpp"
#include "analysis/columns.hpp"
#include "analysis/imported.hpp"
#include "analysis/mpi/tables.hpp"

namespace parscope::analysis::tables {
namespace {

using schema::Counted;

struct SiteTotal {
    uint64_t calls = 0;
    Nanoseconds time = 0;
    uint64_t sent_bytes = 0;
    uint64_t received_bytes = 0;
    bool has_untimed_polls = false;
};

std::map<ThreadSite, SiteTotal> totals_of(const Process& process) {
    std::map<ThreadSite, SiteTotal> totals;
    for (const model::Counter& counter : process.counters) {
        const Counted what = counter.cell.what;
        if (!is_time_in_calls(what) && what != Counted::sizes) continue;
        SiteTotal& total = totals[{&process, counter.cell.thread, counter.cell.site}];
        total.sent_bytes += counter.sent_bytes;
        total.received_bytes += counter.received_bytes;
        if (what == Counted::sizes) continue;
        total.calls += counter.count;
        total.time += counter.time;
        total.has_untimed_polls |= what == Counted::untimed_polls;
    }
    return totals;
}

// As an imported recording measured it, by function and caller.
double blocked_seconds(const Process& process, uint32_t thread, const format::Site& site) {
    double time = 0;
    for (const auto& blocked : process.metrics<schema::Blocked>())
        if (blocked.thread == thread && blocked.location == site.location && blocked.function == site.function)
            time += seconds(blocked.time);
    return time;
}

// For each site, its columns `within`, `within_share`, `place` and `through`.
std::vector<Row> wanting_code(const Query& query) {
    const model::Code& code = query.run().code;
    const Names& names = query.analysis.names();
    std::vector<Row> rows;
    for (SiteId site = 0; site < code.sites.size(); site++) {
        const Names::Caller wanting = names.wanted_by(site);
        const Value within = name_if_any(code, wanting.function);
        rows.push_back({within, only_if(!table::is_null(within), wanting.share), text_or_null(names.place_of(site)),
                        name_if_any(code, names.wrapper_of(site))});
    }
    return rows;
}

// A point-to-point message counts for its sender alone.
int64_t transfers_in(const format::Site& site, const model::Counter& sizes) {
    const auto calls = static_cast<int64_t>(sizes.count);
    const auto moved = static_cast<double>(sizes.sent_bytes + sizes.received_bytes);
    if (site.role != schema::Role::point_to_point && site.role != schema::Role::poll) return calls;
    // Persistent sends and receives are started from one place, and only their bytes tell them apart.
    if (site.function.starts_with("MPI_Start"))
        return std::llround(static_cast<double>(calls) *
                            (moved > 0 ? static_cast<double>(sizes.sent_bytes) / moved : 0.5));
    const bool sends =
        moved > 0 ? sizes.sent_bytes > 0 : table::lower_case(site.function).find("send") != std::string::npos;
    return sends ? calls : 0;
}

Table calls(const Query& query, bool by_site) {
    const model::Code& code = query.run().code;
    std::vector<Column> columns = {{"function"}};
    if (by_site)
        columns.insert(columns.end(), {{"caller"},
                                       {"file"},
                                       id_column("line"),
                                       hidden({"address"}),
                                       {"within"},
                                       hidden(least_column("within_share", Unit::share)),
                                       hidden(greatest_column("place", Unit::text)),
                                       hidden(greatest_column("through", Unit::text))});
    const bool has_methods =
        by_site && std::ranges::any_of(code.sites, [](const format::Site& site) { return !site.method.empty(); });
    if (has_methods) columns.push_back({"method"});
    columns.insert(columns.end(),
                   {count_column("calls"), time_column("time_s", "estimated"), time_column("wait_s", "wait_estimated"),
                    time_column("transfer_s", "wait_estimated"), time_column("other_mpi_s", "estimated"),
                    bytes_column("sent_bytes"), bytes_column("received_bytes"), flag_column("estimated"),
                    flag_column("wait_estimated")});
    const model::Coverage& coverage = query.run().coverage;
    const bool has_blocked = has_series<schema::Blocked>(query.run());
    if (has_blocked) columns.insert(columns.end(), {time_column("blocked_s"), time_column("system_s")});
    table::Grouping grouping = query.grouping(columns, "time_s");
    const Waiting& waiting = query.analysis.waiting();
    const std::vector<Row> wanting = by_site ? wanting_code(query) : std::vector<Row>();
    bool has_lines = false;
    for (const Process* process : query.processes()) {
        for (const auto& [key, total] : totals_of(*process)) {
            const format::Site& site = code.sites[key.site];
            const model::Location& location = code.locations[site.location];
            const model::Place& caller = code.caller_of(key.site);
            Row row = {site.function};
            // Where there is a line, the compiler's copies of it are one site.
            if (by_site)
                row.insert(
                    row.end(),
                    {code.name_of(caller.function), text_or_null(code.files[caller.file]), line_or_null(caller.line),
                     caller.line != 0 || site.location == 0 || !coverage.has_binaries ||
                             code.binaries[location.binary].kind != schema::CodeKind::native
                         ? Value()
                         : fmt::format("{}+{:#x}", code.module_name(location.binary), location.address)});
            if (by_site) row.insert(row.end(), wanting[key.site].begin(), wanting[key.site].end());
            if (has_methods) row.push_back(text_or_null(site.method));
            has_lines |= caller.line != 0;
            const auto split = waiting.sites.find(key);
            const bool is_split = split != waiting.sites.end();
            const double wait = is_split ? split->second.wait / 1e9 : 0;
            const double rest = std::max(seconds(total.time) - wait, 0.0);
            const double transfer = is_split && !transfers_nothing(site.role) ? rest : 0;
            const bool has_bytes = std::ranges::count(coverage.unsized_functions, site.function) == 0;
            row.insert(row.end(),
                       {integer(total.calls), seconds(total.time), only_if(is_split, wait), only_if(is_split, transfer),
                        rest - transfer, only_if(has_bytes, integer(total.sent_bytes)),
                        only_if(has_bytes, integer(total.received_bytes)), total.has_untimed_polls,
                        is_split && split->second.is_estimated});
            if (has_blocked) {
                const double blocked = blocked_seconds(*process, key.thread, site);
                row.insert(row.end(), {blocked, std::max(seconds(total.time) - blocked, 0.0)});
            }
            grouping.add(query.where(*process, key.thread), std::move(row));
        }
    }
    Table result = grouping.finish({{"time_s", true}});
    if (by_site) hide_if_repeated(result, "within", "caller");
    if (by_site && !has_lines && coverage.has_binaries && !result.rows.empty())
        result.note = "Without debug information, the column `address` tells one caller's sites apart.";
    return result;
}

}  // namespace

Table mpi(const Query& query) { return calls(query, false); }
Table sites(const Query& query) { return calls(query, true); }

Table sizes(const Query& query) {
    table::Grouping grouping = query.grouping({{"function"},
                                               {"up_to_bytes", Unit::bytes},
                                               count_column("calls"),
                                               time_column("time_s"),
                                               bytes_column("sent_bytes"),
                                               bytes_column("received_bytes"),
                                               hidden(count_column("transfers"))},
                                              "time_s");
    for (const Process* process : query.processes()) {
        for (const model::Counter& counter : process->counters) {
            if (counter.cell.what != Counted::sizes) continue;
            const format::Site& site = query.run().code.sites[counter.cell.site];
            const int64_t up_to = counter.cell.key <= 0 ? 0 : int64_t{1} << std::min(counter.cell.key - 1, 62);
            grouping.add(query.where(*process, counter.cell.thread),
                         {site.function, up_to, integer(counter.count), seconds(counter.time),
                          integer(counter.sent_bytes), integer(counter.received_bytes), transfers_in(site, counter)});
        }
    }
    return grouping.finish({{"function"}, {"up_to_bytes"}});
}

constexpr table::ColumnMeaning mpi_amounts[] = {
    {"calls", "count",
     "The calls that have returned. One in progress, or one that a rank died in, adds its time but is not counted. "
     "Failed polls are counted exactly."},
    {"time_s", "seconds",
     "The time in the calls: `wait_s` + `transfer_s` + `other_mpi_s`. What the program does between polls is "
     "computation."},
    {"wait_s", "seconds",
     "The wait states: the time that the calls would not have taken had their partners been inside MPI. It is 0 for a "
     "local call, and null for one that cannot be split."},
    {"transfer_s", "seconds",
     "The rest of the time in calls that communicate. Calls that only post, such as `MPI_Isend`, are all transfer. It "
     "is 0 or null where `wait_s` is for those reasons."},
    {"other_mpi_s", "seconds",
     "What is neither. Local calls involve no other rank, such as `MPI_Wtime`, `MPI_Type_commit` and `MPI_Pack`. A "
     "call cannot be split if the log does not say whom it waited for, as with `MPI_Buffer_detach` and "
     "`MPI_Comm_disconnect`. `MPI_Init` is here too, and `MPI_Finalize` apart from its waiting."},
    {"sent_bytes", "bytes",
     "The bytes that the calls sent. A non-blocking message's belong to the call that posted it. A collective call's "
     "are those that go to other ranks, and a reduction counts its buffer once. A call that fails and a send that is "
     "cancelled move none. It is null if an imported recording has no sizes."},
    {"received_bytes", "bytes", "The bytes that came, not the size of the buffer. They are counted in the same way."},
    {"estimated", "flag",
     "`time_s` is an estimate. In a tight loop only about one failed poll in 512 is timed, and one in 256 of tiny, "
     "frequent local calls."},
    meanings::wait_estimated,
    {"blocked_s", "seconds",
     "The time that LAM/MPI measured as blocked. Only a run that was imported from LAM has this column."},
    {"system_s", "seconds", "The rest of the time by LAM's measurement, in the same runs."}};

constexpr table::TableMeaning about_mpi{.rows = "A row for each MPI function that was called.",
                                        .columns = {{"function", "text", "The MPI function."}},
                                        .shared = mpi_amounts,
                                        .spread = "time_s"};

constexpr table::TableMeaning about_sites{
    .rows =
        "A row for each call site: a place in the program that calls an MPI function. Where the program calls MPI "
        "through a wrapper of its own, the row has the calls and the time of all who use that wrapper, and the table "
        "`bottom-up` divides the sampled time among them. Only an inlined wrapper has a row for each.",
    .columns =
        {{"function", "text", "The MPI function."},
         {"caller", "text", "The function that calls it. In an imported trace it is the innermost region."},
         meanings::file,
         meanings::line,
         {"address", "text",
          "Without debug information, the module and the address of the call. It is null where there is a line."},
         {"within", "text",
          "The code that wanted the call: the nearest named function above any wrappers. Of several it is the one with "
          "most samples. Without wrappers it is `caller`."},
         {"within_share", "share", "That function's share of the samples in the call."},
         {"place", "text",
          "The top list's words: `within`, with \"and others\" if its share is under 90%, or a label if no caller has "
          "a name."},
         {"through", "text", "The caller, if it is a wrapper with a name."},
         {"method", "text",
          "The method of mpi4py that made the call, such as `comm.allreduce`. Only runs that use mpi4py have this "
          "column."}},
    .shared = mpi_amounts,
    .spread = "time_s"};

constexpr table::TableMeaning about_sizes{
    .rows =
        "A histogram of message sizes: a row for each MPI function and power of two. Bytes are counted as in the table "
        "`mpi`.",
    .columns = {{"function", "text", "The MPI function."},
                {"up_to_bytes", "bytes",
                 "The power of two that the calls' sizes round up to, or 0 for calls without data."},
                {"calls", "count", "The calls of that size."},
                {"transfers", "count",
                 "Those calls without the point-to-point receives, so that a message counts once."},
                {"time_s", "seconds", "The time in the calls."},
                {"sent_bytes", "bytes", "The bytes that they sent."},
                {"received_bytes", "bytes", "The bytes that they received."}},
    .spread = "time_s"};

const DeclaredTable mpi_table(
    {.name = "mpi",
     .description = "Calls, time and bytes of each MPI function",
     .about = about_mpi,
     .make = mpi,
     .basis = Basis::waiting,
     .takes_by = true,
     .on_page = {Page::communication},
     .gauges = {"function",
                "calls,time_s,wait_s,transfer_s,other_mpi_s,sent_bytes,received_bytes,estimated,wait_estimated"},
     .probe = schema::Probe::mpi});

const DeclaredTable sites_table({.name = "sites",
                                 .description = "Calls, time and bytes for each place that calls MPI",
                                 .about = about_sites,
                                 .make = sites,
                                 .basis = Basis::waiting,
                                 .takes_by = true,
                                 .on_page = {Page::communication},
                                 .probe = schema::Probe::mpi});

const DeclaredTable sizes_table({.name = "sizes",
                                 .description = "Calls and time by the size of the data",
                                 .about = about_sizes,
                                 .make = sizes,
                                 .takes_by = true,
                                 .on_page = {.page = Page::communication, .length = Length::whole},
                                 .probe = schema::Probe::mpi});

}  // namespace parscope::analysis::tables
