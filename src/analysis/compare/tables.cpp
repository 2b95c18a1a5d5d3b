#include "analysis/compare/tables.hpp"

#include <cmath>

#include "analysis/columns.hpp"

namespace parscope::compare {
namespace {

using namespace analysis::tables;

Value whole_of(const Number& number) { return number ? integer(std::llround(*number)) : Value(); }

Column shown_if(bool is_shown, Column column) { return is_shown ? std::move(column) : hidden(std::move(column)); }

Column run_column(const Comparison& comparison) { return shown_if(comparison.runs().size() > 2, {"run"}); }

Number metric_of(const std::optional<Item>& item, Number Item::*metric) { return item ? *item.*metric : std::nullopt; }

Table runs_table(const Comparison& comparison) {
    const bool is_scaling = comparison.is_scaling();
    Table result{.columns = {{"run"},
                             {"status"},
                             count_column("ranks"),
                             count_column("threads"),
                             count_column("cores"),
                             count_column("nodes"),
                             time_column("wall_s"),
                             time_column("mpi_span_s"),
                             hidden(time_column("time_s")),
                             time_column("step_s"),
                             {"speed_up", Unit::number},
                             hidden({"ideal_speed_up", Unit::number}),
                             shown_if(is_scaling, {"scaling_efficiency", Unit::share}),
                             shown_if(is_scaling, {"computation_scaling", Unit::share})}};
    for (const char* factor : factors) result.columns.push_back({factor, Unit::share});
    for (const TimeKind& part : time_kinds)
        result.columns.push_back(shown_if(!is_scaling, time_column(part.kind + std::string("_s"), "estimated")));
    result.columns.insert(result.columns.end(), {hidden(bytes_column("peak_rss_bytes")), flag_column("estimated")});
    for (const Measures& run : comparison.runs()) {
        Row row = {run.name,
                   name_of(run.status),
                   integer(run.ranks),
                   integer(run.threads),
                   integer(run.cores),
                   run.nodes != 0 ? integer(run.nodes) : Value(),
                   run.has_wall ? Value(run.wall) : Value(),
                   number_or_null(run.span),
                   comparison.time(run),
                   number_or_null(run.step),
                   number_or_null(comparison.speed_up(run)),
                   comparison.ideal_speed_up(run),
                   number_or_null(comparison.scaling_efficiency(run)),
                   number_or_null(comparison.computation_scaling(run))};
        for (const Number& factor : run.factor_values) row.push_back(number_or_null(factor));
        for (const Number& time : run.part_times) row.push_back(number_or_null(time));
        row.insert(row.end(), {whole_of(run.peak_rss), run.is_estimated});
        result.rows.push_back(std::move(row));
    }
    return result;
}

Table changes_table(const Comparison& comparison) {
    const bool is_scaling = comparison.is_scaling();
    Table result{.columns = {run_column(comparison),
                             {"kind"},
                             {"name"},
                             time_column("before_s", "estimated"),
                             time_column("after_s", "estimated"),
                             shown_if(!is_scaling, time_column("change_s", "estimated")),
                             shown_if(!is_scaling, {"change", Unit::share}),
                             shown_if(is_scaling, time_column("lost_s", "estimated")),
                             time_column("uncertainty_s"),
                             hidden(time_column("ideal_s", "estimated")),
                             hidden(time_column("before_max_s")),
                             hidden(time_column("after_max_s")),
                             count_column("before_calls"),
                             count_column("after_calls"),
                             hidden(bytes_column("before_bytes")),
                             hidden(bytes_column("after_bytes")),
                             flag_column("estimated"),
                             flag_column("is_notable")},
                 .note = "Times are averages over the ranks, and calls are totals."};
    for (auto run = comparison.runs().rbegin(); run + 1 != comparison.runs().rend(); ++run) {
        std::set<Key> notable;
        for (const Change& change : comparison.notable_changes(*run)) notable.insert(change.key);
        const bool can_time = comparison.can_time(*run);
        for (const Change& change : comparison.changes(*run)) {
            const std::optional<Item>& before = change.before;
            const std::optional<Item>& after = change.after;
            const double from = time_of(before).value_or(0);
            const Number growth = can_time ? change.change() : std::nullopt;
            result.rows.push_back(
                {run->name, change.key.first, change.key.second, number_or_null(time_of(before)),
                 number_or_null(time_of(after)), number_or_null(growth), from > 0 && growth ? *growth / from : Value(),
                 only_if(can_time, number_or_null(change.lost())),
                 change.uncertainty() > 0 ? change.uncertainty() : Value(),
                 only_if(time_of(before).has_value(), from * change.ideal_ratio),
                 number_or_null(metric_of(before, &Item::max_time)), number_or_null(metric_of(after, &Item::max_time)),
                 whole_of(metric_of(before, &Item::calls)), whole_of(metric_of(after, &Item::calls)),
                 whole_of(metric_of(before, &Item::bytes)), whole_of(metric_of(after, &Item::bytes)),
                 (before && before->is_estimated) || (after && after->is_estimated), notable.contains(change.key)});
        }
    }
    return result;
}

Table settings_table(const Comparison& comparison) {
    Table result{
        .columns = {run_column(comparison), {"source"}, {"name"}, prose_column("before"), prose_column("after")}};
    for (auto run = comparison.runs().rbegin(); run + 1 != comparison.runs().rend(); ++run)
        for (const Setting& setting : comparison.changed_settings(*run))
            result.rows.push_back({run->name, setting.key.first, setting.key.second,
                                   setting.before ? *setting.before : Value(),
                                   setting.after ? *setting.after : Value()});
    if (result.rows.empty()) result.note = "No setting differs.";
    return result;
}

Table breakdown_table(const Comparison& comparison) {
    Table result{
        .columns = {{"run"}, hidden({"kind"}), {"name"}, time_column("time_s", "estimated"), flag_column("estimated")},
        .note = comparison.is_scaling() && !comparison.is_weak()
                    ? "Times are summed over all cores, so ideal scaling keeps them the same."
                    : "Times are averages over the ranks."};
    for (const Measures& run : comparison.runs())
        for (size_t kind = 0; kind < time_kinds.size(); kind++)
            if (run.part_times[kind])
                result.rows.push_back({run.name, time_kinds[kind].kind, time_kinds[kind].name,
                                       comparison.spent_in(run, kind), run.is_estimated});
    return result;
}

constexpr table::TableMeaning about_runs{
    .rows =
        "A row for each run. Runs on different numbers of cores are put in that order. The parts from `compute_s` on "
        "are those of the mean rank. If one run did not measure blocked time, it counts as computation in all.",
    .columns =
        {{"run", "text", "The run."},
         {"status", "text", "How it ended, as in the table `summary`."},
         {"ranks", "count", "Its ranks."},
         {"threads", "count", "Its threads at work, summed over ranks."},
         {"cores", "count",
          "The cores that those threads had. So one rank of two threads against two of one is no scaling."},
         {"nodes", "count", "Its nodes."},
         {"wall_s", "seconds", "Its wall time."},
         {"mpi_span_s", "seconds", "Its time from `MPI_Init` to `MPI_Finalize`."},
         {"time_s", "seconds", "The time that runs are compared by: `mpi_span_s` if all have that, and else `wall_s`."},
         {"step_s", "seconds",
          "The time of one of its steps. It is null if none were found, or if their count is a guess."},
         {"speed_up", "number",
          "The first run's time ÷ this one's. With `--weak` it is multiplied by the growth in cores. It is null for a "
          "run that did not finish."},
         {"ideal_speed_up", "number", "The speed-up of perfect scaling: the growth in cores."},
         {"scaling_efficiency", "share", "The strong or weak scaling efficiency: `speed_up` ÷ `ideal_speed_up`."},
         {"computation_scaling", "share",
          "The ideal time outside MPI ÷ the real one. It falls where ranks repeat work or share memory bandwidth."},
         {"parallel", "share", "Its parallel efficiency, as in the table `efficiency`."},
         {"load_balance", "share", "Its load balance, from the same table."},
         {"communication", "share", "Its communication efficiency."},
         {"serialisation", "share", "Its serialisation efficiency."},
         {"transfer", "share", "Its transfer efficiency."},
         {"on_cpu", "share", "What is left by the time for which its busiest rank was blocked or queued."},
         {"peak_rss_bytes", "bytes", "The peak resident size of its largest process."},
         {"estimated", "flag", "The parts of its time are estimates."}},
    .shared = meanings::time_parts};

constexpr table::TableMeaning about_changes{
    .rows =
        "A row for each function, region, MPI function and file, in each later run against the first. Times are those "
        "of the mean rank, its children included. Its threads' samples are summed, or averaged if the runs differ in "
        "threads. Calls and bytes are those of all ranks. An item that a run lacks has 0 there, or null if the run did "
        "not measure its kind.",
    .columns = {
        {"run", "text", "The later run."},
        {"kind", "text",
         "What the item is.\n"
         "`function`: matched by its name, or without one by its label. Its time is sampled, without callees.\n"
         "`region`: matched by its path. Its time includes the regions inside it.\n"
         "`mpi`: an MPI function. Its bytes are those that it sent.\n"
         "`file`: matched by its path from the job's folder. Its calls and bytes are reads and writes together."},
        {"name", "text", "That name or path."},
        {"before_s", "seconds", "Its time in the first run."},
        {"after_s", "seconds", "Its time in the later one."},
        {"change_s", "seconds", "`after_s` − `before_s`."},
        {"change", "share", "`change_s` ÷ `before_s`. It is negative for a gain, and may exceed 1."},
        {"ideal_s", "seconds", "What perfect scaling would leave of `before_s`."},
        {"lost_s", "seconds", "`after_s` − `ideal_s`: what the item loses by not scaling."},
        {"uncertainty_s", "seconds",
         "The standard error of the change, or under scaling of `lost_s`, from sampling alone. One pair of runs cannot "
         "show how much the machine "
         "varies. It is null for an exact time."},
        {"before_max_s", "seconds", "Its time on the busiest rank of the first run."},
        {"after_max_s", "seconds", "The same in the later run."},
        {"before_calls", "count", "Its calls in the first run. A sampled function has none."},
        {"after_calls", "count", "Its calls in the later run."},
        {"before_bytes", "bytes", "Its bytes in the first run."},
        {"after_bytes", "bytes", "Its bytes in the later run."},
        {"is_notable", "flag",
         "The change is at least 1% of the run's time and three times its uncertainty, which the screen asks of those "
         "that it lists."},
        {"estimated", "flag", "One of its times is an estimate."}}};

constexpr table::TableMeaning about_settings{
    .rows =
        "A row for each setting that differs between the first run and a later one: the command, the tables "
        "`parameters` and `software`, the program's build and the processor. A library that only one run loaded is "
        "listed if it is numerical or takes 1% of the time.",
    .columns = {{"run", "text", "The later run."},
                {"source", "text",
                 "Whose setting it is: a `source` of the table `parameters`, a `kind` of the table `software`, `job`, "
                 "`build` or `machine`."},
                {"name", "text", "The setting."},
                {"before", "text", "Its value in the first run. It is null if that run lacks it."},
                {"after", "text", "Its value in the later run, or null."}}};

constexpr table::TableMeaning about_compared_breakdown{
    .rows = "A row for each run and part of its time.",
    .columns = {{"run", "text", "The run."},
                {"kind", "text", "The part, as in the table `breakdown`."},
                {"name", "text", "The label of its bar."},
                {"time_s", "seconds",
                 "The mean rank's time in it. Under strong scaling it is that of all cores together, which perfect "
                 "scaling keeps the same."},
                {"estimated", "flag", "The time is an estimate."}}};

constexpr TableKind kinds[] = {
    {"breakdown", "Each run's time as computation, MPI, files and time off the CPU", about_compared_breakdown,
     breakdown_table},
    {"changes", "Each function, region, MPI function and file", about_changes, changes_table},
    {"runs", "Each run's time, its breakdown and its efficiency", about_runs, runs_table},
    {"settings", "The parameters and software that differ", about_settings, settings_table}};

}  // namespace

std::span<const TableKind> table_kinds() { return kinds; }

}  // namespace parscope::compare
