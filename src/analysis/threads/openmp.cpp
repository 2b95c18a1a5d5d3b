#include "analysis/columns.hpp"
#include "analysis/threads/teams.hpp"

namespace parscope::analysis::tables {

Table openmp(const Query& query) {
    table::Grouping grouping = query.grouping({{"region"},
                                               count_column("calls"),
                                               {"threads", Unit::count, Combine::greatest},
                                               time_column("time_s", "estimated"),
                                               time_column("busy_s", "estimated"),
                                               time_column("idle_s", "estimated"),
                                               time_column("lock_s", "estimated"),
                                               count_column("tasks"),
                                               hidden(time_column("mpi_s", "estimated")),
                                               hidden(count_column("implicit_tasks")),
                                               hidden({"threads_at_once", Unit::count, Combine::greatest}),
                                               hidden({"function"}),
                                               hidden({"file"}),
                                               hidden(id_column("line")),
                                               flag_column("estimated")});
    bool has_loss = false;
    for (const Process* process : query.processes()) {
        has_loss |= loss_of(*process, schema::Loss::openmp_not_measured) != 0;
        for (const TeamPart& part : team_parts(*process)) {
            const RegionName name = region_name(query.run(), part);
            grouping.add(
                query.where(*process, part.thread),
                {name.whole, integer(part.calls), integer(std::max(part.threads, 1)), part.time,
                 part.busy + part.nested, part.idle, part.at_locks, integer(part.tasks), part.in_mpi,
                 integer(part.joins), integer(std::max({part.at_once, part.threads, 1})), text_or_null(name.function),
                 text_or_null(name.file), line_or_null(name.line), part.is_estimated});
        }
    }
    Table result = grouping.finish({{"time_s", true}});
    result.derive({.name = "busy_share", .unit = Unit::share, .estimated_if = "estimated"},
                  [&, place = result.position("busy_s")](const Row& row) {
                      const double all = number_in(row[place]) + number_in(row[place + 1]);
                      return all > 0 ? Value(number_in(row[place]) / all) : Value();
                  });
    if (!result.rows.empty())
        result.columns[result.position("busy_s")].note = "Busy and idle times are summed over threads.";
    else
        result.note = has_loss ? "Parallel regions were not measured: see the table `losses`."
                               : "No OpenMP region was seen. GCC's runtime must be a shared library.";
    return result;
}

constexpr table::TableMeaning about_openmp{
    .rows =
        "A row for each parallel region. `--by thread` shows who is idle, and so the load imbalance between threads. "
        "The sum of idle time is exact, but its division among threads is an estimate where different threads form the "
        "team each time. A nested region has its own row, and is busy time of the one around it.",
    .columns = {
        {"region", "text",
         "Its function, file and line, in words. `(outside regions)` has the tasks that ran in none."},
        {"function", "text", "The function that holds it."},
        meanings::file,
        meanings::line,
        {"calls", "count", "How often it was opened."},
        {"implicit_tasks", "count", "The threads that took part, summed over those calls."},
        {"threads", "count", "Its largest team."},
        {"threads_at_once", "count", "The most threads in all of the process's regions together, as it was opened."},
        {"time_s", "seconds",
         "The time from opening to closing, on the thread that opens it. One in progress has its time so far."},
        {"busy_s", "seconds",
         "The time in which its threads worked, summed over threads. With `idle_s` it makes `time_s` × the team's "
         "size."},
        {"idle_s", "seconds",
         "The time in which they were being started, or waited: in a barrier, at the end of work-sharing, before a "
         "`critical` or `ordered` section, or in `taskwait`, `taskgroup` or `taskloop`. A task that a thread runs "
         "meanwhile is busy time."},
        {"lock_s", "seconds", "The part of `idle_s` before `critical` and `ordered` sections."},
        {"mpi_s", "seconds", "The part of `busy_s` in MPI calls."},
        {"busy_share", "share", "`busy_s` ÷ (`busy_s` + `idle_s`)."},
        {"tasks", "count", "The explicit tasks that ran in it."},
        {"estimated", "flag", "The times are estimates, because only some of its tiny, frequent calls were timed."}}};

const DeclaredTable openmp_table({.name = "openmp",
                                  .description = "Each parallel region's time, and its threads' busy and idle time",
                                  .about = about_openmp,
                                  .make = openmp,
                                  .takes_by = true,
                                  .on_page = {Page::calls},
                                  .gauges = {"region", "time_s,busy_s,idle_s,calls", Gauges::top_rows},
                                  .probe = schema::Probe::openmp});

}  // namespace parscope::analysis::tables
