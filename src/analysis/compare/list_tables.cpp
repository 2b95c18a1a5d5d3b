#include "analysis/compare/list_tables.hpp"

#include <ctime>

#include "analysis/columns.hpp"
#include "analysis/sums.hpp"

namespace parscope::compare {
namespace {

using namespace analysis::tables;

// Null for a column that the version which stored it did not have.
Value listed(const Listed& run, std::string_view column, size_t row = 0) {
    const auto found = std::ranges::find(run.listing.columns, column, &Column::name);
    const bool is_there = found != run.listing.columns.end() && row < run.listing.rows.size();
    const Value value = is_there ? run.listing.rows[row][found - run.listing.columns.begin()] : Value();
    return column == "user" && table::is_null(value) ? Value(run.owner) : value;
}

Value local_time(const Value& since_1970) {
    const auto time = static_cast<time_t>(std::clamp(number_in(since_1970), 0.0, 1e11));
    std::array<char, 32> text{};
    tm parts{};
    if (time == 0 || localtime_r(&time, &parts) == nullptr) return {};
    return std::string(text.data(), strftime(text.data(), text.size(), "%F %R", &parts));
}

Column hours_column(std::string name) { return {std::move(name), Unit::number, Combine::sum}; }

// Runs, or the parts of them on one node.
struct RunGroup {
    std::vector<const Listed*> runs;
    std::optional<double> hours;
    double wasted = 0;
    const Listed* worst = nullptr;
    double worst_wasted = 0;
    std::map<Value, double> wasted_by_rule;
    std::map<Value, std::pair<double, Value>> worst_finding_by_rule;

    void add(const Listed& run, size_t row) {
        runs.push_back(&run);
        const Value had = listed(run, "core_hours", row);
        if (table::is_null(had)) return;
        const double lost = number_in(listed(run, "wasted_core_hours", row));
        hours = hours.value_or(0) + number_in(had);
        wasted += lost;
        if (worst == nullptr || lost > worst_wasted) std::tie(worst, worst_wasted) = std::pair(&run, lost);
        if (const Value rule = listed(run, "rule"); !table::is_null(rule)) {
            wasted_by_rule[rule] += lost;
            worst_finding_by_rule[rule] = std::max(worst_finding_by_rule[rule], {lost, listed(run, "finding")});
        }
    }

    Row sums() const {
        return {integer(runs.size()), number_or_null(hours), only_if(hours.has_value(), wasted),
                share_of(wasted, hours.value_or(0))};
    }

    // Of the rule whose runs waste most.
    Row finding() const {
        if (wasted_by_rule.empty()) return {null, null};
        const Value rule = analysis::key_of_most(wasted_by_rule);
        return {rule, worst_finding_by_rule.at(rule).second};
    }

    // Other users and other sizes mean other problems, so the latest run is held against the first that is like it.
    Row step_trend() const {
        std::vector<const Listed*> timed = runs;
        std::erase_if(timed, [](const Listed* run) { return number_in(listed(*run, "step_s")) <= 0; });
        if (timed.empty()) return Row(4);
        const auto start = [](const Listed* run) { return number_in(listed(*run, "started_at")); };
        const Listed& latest = *std::ranges::max(timed, {}, start);
        std::erase_if(timed, [&](const Listed* run) {
            return std::ranges::any_of(std::array{"user", "ranks", "cores", "threads"}, [&](const char* column) {
                return listed(*run, column) != listed(latest, column);
            });
        });
        const double from = number_in(listed(*std::ranges::min(timed, {}, start), "step_s"));
        const double to = number_in(listed(latest, "step_s"));
        return {only_if(timed.size() > 1, from), to, only_if(timed.size() > 1, to / from - 1),
                listed(latest, "steps_estimated")};
    }
};

std::vector<Column> sum_columns() {
    return {
        count_column("runs"), hours_column("core_hours"), hours_column("wasted_core_hours"), {"wasted", Unit::share}};
}

}  // namespace

Table listed_runs(const Survey& survey) {
    const bool have_all_finished =
        std::ranges::all_of(survey.runs, [](const Listed& run) { return listed(run, "status") == Value("finished"); });
    Table result{.columns = {{"run"},
                             {.name = "started", .is_searched = false},
                             {"job"},
                             {"user"},
                             hidden({"account"}),
                             {"program"},
                             {.name = "status", .is_shown = !have_all_finished},
                             count_column("ranks"),
                             count_column("cores"),
                             hidden(count_column("threads")),
                             hidden(count_column("nodes")),
                             time_column("wall_s"),
                             hidden(count_column("steps")),
                             time_column("step_s", "steps_estimated"),
                             {"efficiency", Unit::share},
                             hidden(hours_column("core_hours")),
                             hours_column("wasted_core_hours"),
                             {"finding"},
                             hidden({"rule"}),
                             hidden(time_column("saving_s")),
                             hidden({"started_at", Unit::number}),
                             flag_column("steps_estimated")},
                 .order = {{"started_at", true}, {"run"}}};
    for (const Listed& run : survey.runs) {
        Row& row = result.rows.emplace_back(Row{run.path, local_time(listed(run, "started_at"))});
        for (const Column& column : std::span(result.columns).subspan(row.size()))
            row.push_back(listed(run, column.name));
    }
    return result;
}

Table listed_by(const Survey& survey, const std::string& grouping) {
    std::map<Value, RunGroup> groups;
    for (const Listed& run : survey.runs)
        if (grouping != "node" || run.listing.rows.size() < 2)
            groups[listed(run, grouping)].add(run, 0);
        else
            for (size_t row = 1; row < run.listing.rows.size(); row++) groups[listed(run, grouping, row)].add(run, row);
    Table result{.columns = sum_columns(), .order = {{"wasted_core_hours", true}, {grouping}}};
    result.columns.insert(result.columns.begin(), {grouping});
    if (grouping == "program")
        result.columns.insert(result.columns.end(), {time_column("first_step_s", "steps_estimated"),
                                                     time_column("step_s", "steps_estimated"),
                                                     {"step_change", Unit::share},
                                                     flag_column("steps_estimated")});
    result.columns.insert(result.columns.end(), {{.name = "worst_run", .is_searched = false},
                                                 hidden({.name = "rule", .is_searched = false}),
                                                 {.name = "finding", .is_searched = false}});
    for (const auto& [key, group] : groups) {
        Row& row = result.rows.emplace_back(1, key);
        for (const Row& part : {group.sums(), grouping == "program" ? group.step_trend() : Row(),
                                Row{group.worst != nullptr ? group.worst->path : Value()}, group.finding()})
            row.insert(row.end(), part.begin(), part.end());
    }
    return result;
}

Table listed_in_all(const Survey& survey) {
    RunGroup all;
    for (const Listed& run : survey.runs) all.add(run, 0);
    Table result{.columns = sum_columns(), .rows = {all.sums()}};
    result.derive(count_column("unreadable"), [&](const Row&) { return integer(survey.unreadable.size()); });
    return result;
}

constexpr table::TableMeaning about_list{
    .rows =
        "A row for each run, the newest first. It comes from the run's stored summary, as the version that made it saw "
        "the run, and what that version lacked is null.",
    .columns = {{"run", "text", "Its folder."},
                {"started", "text", "When it began, in local time."},
                {"started_at", "seconds", "The same, since 1970."},
                {"job", "text", "The scheduler's name for the job. It is null without a scheduler."},
                {"account", "text", "The scheduler's account."},
                {"user", "text", "Slurm's user, or else the folder's owner."},
                {"program", "text", "Of the job's programs, the one with most CPU time."},
                {"status", "text", "How it ended, as in the table `summary`."},
                {"ranks", "count", "Its ranks."},
                {"cores", "count", "The cores that it had."},
                {"threads", "count", "Its threads at work, summed over ranks."},
                {"nodes", "count", "Its nodes."},
                {"wall_s", "seconds", "Its wall time."},
                {"steps", "count", "The time steps that were found in it."},
                {"step_s", "seconds", "The time of one of them."},
                {"efficiency", "share", "Its parallel efficiency: `parallel` of its table `efficiency`."},
                {"core_hours", "core-hours", "`cores` × the wall time."},
                {"wasted_core_hours", "core-hours",
                 "Those in which a core did no work for the program: it was idle, in MPI or spinning in OpenMP, or its "
                 "thread was blocked."},
                {"finding", "text", "Its first finding."},
                {"rule", "text", "That finding's rule."},
                {"saving_s", "seconds", "That finding's likely saving."},
                meanings::steps_estimated}};

constexpr table::TableMeaning about_list_groups{
    .rows =
        "A row for each program, user, account or node, the one that wastes most first. A node gets only its own part "
        "of each job. Of the first four columns, the table has the one that `--by` names.",
    .columns = {{"program", "text", "The program."},
                {"user", "text", "The user."},
                {"account", "text", "The scheduler's account."},
                {"node", "text", "The node."},
                {"runs", "count", "Its runs."},
                {"core_hours", "core-hours", "The sum of theirs."},
                {"wasted_core_hours", "core-hours", "The sum of those that they wasted, as in the table `list`."},
                {"wasted", "share", "`wasted_core_hours` ÷ `core_hours`."},
                {"worst_run", "text", "The run that wastes most."},
                {"rule", "text", "The kind of finding whose runs waste most."},
                {"finding", "text", "That finding, in the words of the worst of those runs."},
                {"step_s", "seconds", "Only for a program: the time of a step in its latest run."},
                {"first_step_s", "seconds",
                 "The same in its first run by that user on as many ranks, threads and cores. Their inputs may differ. "
                 "It is null if there is no such run."},
                {"step_change", "share", "`step_s` ÷ `first_step_s` − 1."},
                meanings::steps_estimated}};

}  // namespace parscope::compare
