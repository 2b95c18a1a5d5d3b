// The table `progress`, and the rule about the scheduler's time limit.
#include <fmt/core.h>

#include "analysis/columns.hpp"
#include "analysis/regions/completion.hpp"
#include "analysis/regions/tables.hpp"
#include "analysis/rules.hpp"
#include "analysis/steps/steps.hpp"
#include "analysis/system/allocation.hpp"
#include "schema/regions.hpp"

namespace parscope::analysis {
namespace {

// Times here are seconds since the job began.
struct Task {
    std::string name;
    table::Where where;
    bool is_from_log = false;
    bool is_bounded = false;  // it keeps beginning anew before its total, which is thus only a bound
    double done = 0;
    double total = 0;  // 0 if unknown
    double reports = 0;
    double started = 0;
    double updated = 0;
    std::optional<double> rate;
    std::optional<double> remaining;
    std::optional<double> end;
    std::optional<std::pair<double, double>> end_range;
    std::optional<Outlook> outlook;  // none for a task that stands still
    bool is_found = false;           // it is the steps that parscope has found
    bool is_stalled = false;

    bool is_complete() const { return total > 0 && done >= total; }

    std::optional<double> done_at(double time) const {
        if (!outlook || is_bounded || is_complete()) return std::nullopt;
        const double reached = done + outlook->units_in(time - updated);
        return total > 0 ? std::min(reached, total) : reached;
    }
};

// A task is stalled when it has not advanced for far longer than ever before.
void estimate(Task& task, std::span<const Report> reports, double now, bool is_deadlocked) {
    const double step = std::max(task.updated - task.started, 0.0) / std::max(task.reports - 1, 1.0);
    double longest = 0;
    for (size_t i = 1; i < reports.size(); i++) longest = std::max(longest, reports[i].time - reports[i - 1].time);
    task.rate = rate_of(reports);
    task.is_stalled =
        !task.is_complete() && (is_deadlocked || now - task.updated > std::max({20 * step, 3 * longest, 5.0}));
    if (task.rate && !task.is_stalled) task.outlook = Outlook(reports, *task.rate);
    if (task.is_complete()) {
        task.remaining = 0;
        task.end = task.updated;
    } else if (task.total > 0 && task.outlook && !task.is_bounded) {
        const double left = task.total - task.done;
        const double time = task.outlook->time_of(left);
        task.remaining = remaining_time(reports.back(), task.total, left / time, step, now);
        task.end = std::max(now, task.updated) + *task.remaining;
        const auto [least, most] = task.outlook->range_of(left);
        task.end_range = {*task.end - *task.remaining * (1 - least / time), *task.end + most - time};
    }
}

Task task_of(const model::Row<schema::Progress>& reported, table::Where where, Nanoseconds now, bool is_deadlocked) {
    Task task{.name = reported.name,
              .where = std::move(where),
              .is_bounded = reported.cut_short >= schema::cuts_of_a_bounded_task,
              .done = reported.done,
              .total = reported.total,
              .reports = static_cast<double>(reported.reports),
              .started = seconds(reported.started.value_or(0)),
              .updated = seconds(reported.updated.value_or(0))};
    std::vector<Report> reports{{task.started, reported.first_done}};
    for (const auto& change : reported.history) {
        const double time = seconds(change.updated.value_or(0));
        if (time > reports.back().time && time < task.updated) reports.push_back({time, change.done});
    }
    reports.push_back({task.updated, task.done});
    estimate(task, reports, seconds(now), is_deadlocked);
    return task;
}

std::optional<Task> steps_as_task(const Query& query, bool is_deadlocked) {
    const Steps& steps = query.analysis.steps();
    const int64_t done = steps.skipped + steps.count;
    if (done == 0) return std::nullopt;
    const RankSteps& rank = steps.ranks.front();
    std::vector<Report> reports;
    for (const StepMark& mark : rank.marks)
        if (mark.done <= done) reports.push_back({seconds(mark.time), static_cast<double>(mark.done)});
    const double given = query.run().job.progress_file.empty() ? query.run().job.progress_total : 0;
    const bool has_finished = query.analysis.overview.status == Status::finished && done == steps.total;
    Task task{.name = "steps",
              .where = {.world = rank.world, .rank = rank.rank},
              .done = reports.back().done,
              // More than were given are not the steps that were meant.
              .total = reports.back().done <= 1.02 * given + 1 ? given : 0,
              .reports = static_cast<double>(done + 1),
              .started = reports.front().time,
              .updated = reports.back().time,
              .is_found = true};
    if (has_finished && task.total == 0) return std::nullopt;
    if (has_finished && task.done >= 0.98 * task.total - 1) task.total = task.done;
    estimate(task, reports, seconds(std::min(query.run().last_snapshot(), query.run().range.to)), is_deadlocked);
    return task;
}

// Of ranks that report one task, the one that will be done last stands for all.
bool is_behind(const Task& task, const Task& other) {
    const auto lag = [](const Task& of) { return std::tuple(!of.is_complete(), of.end.value_or(0), -of.done); };
    // Several nodes may have read one log, and not all until its end.
    return task.is_from_log && other.is_from_log
               ? std::tie(task.done, task.reports) > std::tie(other.done, other.reports)
               : lag(task) > lag(other);
}

std::vector<Task> tasks_of(const Query& query) {
    std::map<std::tuple<std::string, std::string, int, int>, Task> tasks;
    const bool is_deadlocked = query.analysis.overview.status == Status::running &&
                               std::ranges::any_of(query.analysis.wait_for_graph().deadlocks,
                                                   [](const Deadlock& deadlock) { return !deadlock.polls; });
    const auto add = [&](const Task& task) {
        const bool is_by_rank = query.by >= table::By::rank;
        const auto [known, is_new] = tasks.try_emplace(
            {task.name, query.by == table::By::node && !task.is_from_log ? task.where.node : "",
             is_by_rank ? task.where.world.value_or(-1) : -1, is_by_rank ? task.where.rank.value_or(-1) : -1},
            task);
        if (!is_new && is_behind(task, known->second)) known->second = task;
    };
    for (const Process* process : query.processes())
        for (const auto& reported : process->metrics<schema::Progress>())
            if (reported.reports != 0) add(task_of(reported, query.where(*process), process->life().to, is_deadlocked));
    for (const model::Segment& segment : query.run().segments) {
        for (const auto& reported : segment.metrics<schema::Progress>()) {
            Task task = task_of(reported, {segment.node.name}, std::min(segment.last_snapshot, segment.range.to),
                                is_deadlocked);
            task.is_from_log = true;
            if (task.reports != 0) add(task);
        }
    }
    // What the program reports has the first claim.
    if (const std::optional<Task> found = tasks.empty() ? steps_as_task(query, is_deadlocked) : std::nullopt)
        add(*found);
    std::vector<Task> all;
    all.reserve(tasks.size());
    for (const auto& [key, task] : tasks) all.push_back(task);
    return all;
}

std::string why_no_progress(const Analysis& analysis) {
    const Run& run = analysis.run;
    if (run.job.progress_file.empty() && analysis.steps().total != 0)
        return fmt::format("The job has made {}: see the table `steps`.",
                           table::counted(analysis.steps().total, "step"));
    if (run.job.progress_file.empty())
        return "The program reported no progress, and no steps were found. `parscope_progress` reports it, and "
               "--progress-file reads it from a log.";
    for (const model::Segment& segment : run.segments)
        for (const auto& log : segment.metrics<schema::ProgressLog>())
            if (log.is_open)
                return fmt::format("None of the {} that the job wrote to {} matched '{}' with a number.",
                                   table::counted(log.lines, "line"), run.job.progress_file, run.job.progress_match);
    return fmt::format("The log {} was not there, or could not be read.", run.job.progress_file);
}

}  // namespace

table::Table tables::progress(const Query& query) {
    const auto latest = [](std::string name, Unit unit, std::string estimated_if = {}) {
        return Column{std::move(name), unit, Combine::latest, std::move(estimated_if)};
    };
    table::Grouping grouping = query.grouping({{"name"},
                                               latest("done", Unit::number),
                                               latest("total", Unit::number),
                                               latest("share", Unit::share),
                                               latest("rate", Unit::number),
                                               latest("remaining_s", Unit::seconds, "estimated"),
                                               latest("started_s", Unit::seconds),
                                               hidden(latest("updated_s", Unit::seconds)),
                                               latest("end_s", Unit::seconds, "estimated"),
                                               latest("limit_s", Unit::seconds),
                                               latest("earliest_end_s", Unit::seconds, "estimated"),
                                               latest("latest_end_s", Unit::seconds, "estimated"),
                                               latest("done_at_limit", Unit::number, "estimated"),
                                               hidden(latest("unit_s", Unit::seconds)),
                                               flag_column("is_found"),
                                               flag_column("is_guess"),
                                               flag_column("is_stalled"),
                                               flag_column("estimated")});
    const TimeLimit* limit = scheduler_limit(query.run());
    for (const Task& task : tasks_of(query))
        grouping.add(
            task.where,
            {task.name, task.done, task.total > 0 ? task.total : Value(), share_of(task.done, task.total),
             number_or_null(task.rate), number_or_null(task.remaining), task.started, task.updated,
             number_or_null(task.end), limit != nullptr ? Value(seconds(end_of_limit(*limit))) : Value(),
             task.end_range ? task.end_range->first : Value(), task.end_range ? task.end_range->second : Value(),
             number_or_null(limit != nullptr ? task.done_at(seconds(end_of_limit(*limit))) : std::nullopt),
             number_or_null(task.is_found ? query.analysis.steps().step_s : std::nullopt), task.is_found,
             task.is_found && query.analysis.steps().is_guess, task.is_stalled, !task.is_complete()});
    Table result = grouping.finish({{"started_s"}});
    if (result.rows.empty()) result.note = why_no_progress(query.analysis);
    return result;
}

rules::Findings time_limit(const rules::Evidence& evidence) {
    constexpr double min_reports = 3;
    const TimeLimit* limit = scheduler_limit(evidence.run);
    const Status status = evidence.query.analysis.overview.status;
    if (limit == nullptr || status == Status::finished) return {};
    const double allowed = seconds(end_of_limit(*limit));
    std::optional<Task> last;
    for (const Task& task : tasks_of(evidence.query))
        if (!task.is_complete() && task.reports >= min_reports && task.end > (last ? last->end : allowed)) last = task;
    if (!last) return {};
    const double reached = last->done_at(allowed).value_or(0);
    return {{fmt::format("The job {} within its time limit",
                         status == Status::running ? "will not finish" : "could not have finished"),
             fmt::format("At its rate, '{}' needs about {} in all, and {} allows {}, which is enough for {}.",
                         last->name, table::format_duration(*last->end), limit->source, table::format_duration(allowed),
                         table::percent(reached / last->total)),
             status == Status::running
                 ? "Have the limit raised, or have the program save its state before then."
                 : "Ask for more time, or have the program save its state and go on in another job.",
             std::nullopt, true}};
}

constexpr table::TableMeaning about_progress{
    .rows =
        "A row for each task whose progress is known: from `parscope_progress`, from the log that `--progress-file` "
        "names, or else from the steps that parscope finds. Where several ranks report one task, the rank that will be "
        "done last stands for all, and `--by rank` shows each. A process may have 256 tasks.",
    .columns = {
        {"name", "text", "The task, the log's file, or `steps`."},
        {"done", "number",
         "How much is done, in the program's own unit. If it falls below half of what it was, or to where it started, "
         "the task begins anew."},
        {"total", "number", "How much there is to do. It is null if that is unknown."},
        {"share", "share", "`done` ÷ `total`."},
        {"rate", "number", "Units a second."},
        {"remaining_s", "seconds",
         "An estimate of the time until the task is done. It needs two reports and a total. It is null for a stalled "
         "task, and for one that has twice begun anew before its total, as a solver's iterations do."},
        {"end_s", "seconds", "When it will be done by that estimate, or when it was."},
        {"earliest_end_s", "seconds", "The lower end of that estimate's range."},
        {"latest_end_s", "seconds", "The upper end of that range."},
        {"started_s", "seconds", "When the first report came."},
        {"updated_s", "seconds", "When the latest came."},
        {"limit_s", "seconds", "When the scheduler will end the job. It is null if no time limit is known."},
        {"done_at_limit", "number", "How much will be done by then."},
        {"unit_s", "seconds", "The time of one step, if the task is the steps that parscope found."},
        {"is_found", "flag", "The task is those steps, and not one that the program reported."},
        {"is_guess", "flag", "The count of those steps is a guess."},
        {"is_stalled", "flag", "The job is deadlocked, or the task has stood still for far longer than ever before."},
        {"estimated", "flag", "The task is not done, so its end is an estimate."}}};

const DeclaredTable progress_table({.name = "progress",
                                    .description = "How far the job has come, and when it will end",
                                    .about = about_progress,
                                    .make = tables::progress,
                                    .takes_by = true,
                                    .on_page = {.page = Page::performance, .load = Load::live},
                                    .gauges = {"name", "share,done,total,remaining_s", Gauges::top_rows},
                                    .probe = schema::Probe::regions});

const rules::DeclaredRule time_limit_rule({"time_limit", time_limit, "progress", "the progress", 290});

}  // namespace parscope::analysis
