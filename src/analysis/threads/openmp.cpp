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

const DeclaredTable openmp_table({.name = "openmp",
                                  .description = "Each parallel region's time, and its threads' busy and idle time",
                                  .make = openmp,
                                  .takes_by = true,
                                  .on_page = {Page::calls},
                                  .gauges = {"region", "time_s,busy_s,idle_s,calls", Gauges::top_rows},
                                  .probe = schema::Probe::openmp});

}  // namespace parscope::analysis::tables
