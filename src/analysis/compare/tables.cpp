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
                 .note = "Times are those of the mean rank, and calls those of all."};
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
                    ? "Times are those of all cores together, which perfect scaling keeps the same."
                    : "Times are those of the mean rank."};
    for (const Measures& run : comparison.runs())
        for (size_t kind = 0; kind < time_kinds.size(); kind++)
            if (run.part_times[kind])
                result.rows.push_back({run.name, time_kinds[kind].kind, time_kinds[kind].name,
                                       comparison.spent_in(run, kind), run.is_estimated});
    return result;
}

constexpr TableKind kinds[] = {
    {"breakdown", "Each run's time as computation, MPI, files and time off the CPU", breakdown_table},
    {"changes", "Each function, region, MPI function and file", changes_table},
    {"runs", "Each run's time, its breakdown and its efficiency", runs_table},
    {"settings", "The parameters and software that differ", settings_table}};

}  // namespace

std::span<const TableKind> table_kinds() { return kinds; }

}  // namespace parscope::compare
