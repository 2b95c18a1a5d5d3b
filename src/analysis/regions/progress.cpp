// The table `progress`, and the rule about the scheduler's time limit.
#include <fmt/core.h>

#include "analysis/columns.hpp"
#include "analysis/regions/completion.hpp"
#include "analysis/regions/tables.hpp"
#include "analysis/rules.hpp"
#include "schema/regions.hpp"

namespace parscope::analysis {
namespace {

using TimeLimit = model::Row<schema::TimeLimit>;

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

    bool is_complete() const { return total > 0 && done >= total; }
};

Task task_of(const model::Row<schema::Progress>& reported, table::Where where, Nanoseconds now) {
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
    task.rate = rate_of(reports);
    if (task.is_complete()) {
        task.remaining = 0;
        task.end = task.updated;
    } else if (task.total > 0 && task.rate && !task.is_bounded) {
        const double step = std::max(task.updated - task.started, 0.0) / std::max(task.reports - 1, 1.0);
        task.remaining = remaining_time(reports.back(), task.total, *task.rate, step, seconds(now));
        task.end = std::max(seconds(now), task.updated) + *task.remaining;
    }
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
            if (reported.reports != 0) add(task_of(reported, query.where(*process), process->life().to));
    for (const model::Segment& segment : query.run().segments) {
        for (const auto& reported : segment.metrics<schema::Progress>()) {
            Task task = task_of(reported, {segment.node.name}, std::min(segment.last_snapshot, segment.range.to));
            task.is_from_log = true;
            if (task.reports != 0) add(task);
        }
    }
    std::vector<Task> all;
    all.reserve(tasks.size());
    for (const auto& [key, task] : tasks) all.push_back(task);
    return all;
}

// So far ahead, the slight error in a clock's rate would show, so it is reckoned from when it was learnt.
Nanoseconds end_of_limit(const TimeLimit& limit) {
    return limit.asked && limit.left > 0 ? *limit.asked + limit.left : limit.end.value_or(0);
}

const TimeLimit* scheduler_limit(const Run& run) {
    const TimeLimit* found = nullptr;
    for (const model::Segment& segment : run.segments)
        for (const TimeLimit& limit : segment.metrics<schema::TimeLimit>())
            if (limit.end && (found == nullptr || limit.asked > found->asked)) found = &limit;
    return found;
}

std::string why_no_progress(const Run& run) {
    if (run.job.progress_file.empty())
        return "The program reported no progress. `parscope_progress` does that, and --progress-file reads it from a "
               "log.";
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
                                               flag_column("estimated")});
    const TimeLimit* limit = scheduler_limit(query.run());
    for (const Task& task : tasks_of(query))
        grouping.add(task.where,
                     {task.name, task.done, task.total > 0 ? task.total : Value(), share_of(task.done, task.total),
                      number_or_null(task.rate), number_or_null(task.remaining), task.started, task.updated,
                      number_or_null(task.end), limit != nullptr ? Value(seconds(end_of_limit(*limit))) : Value(),
                      !task.is_complete()});
    Table result = grouping.finish({{"started_s"}});
    if (result.rows.empty()) result.note = why_no_progress(query.run());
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
    const double reached = std::clamp(last->total - (*last->end - allowed) * *last->rate, 0.0, last->total);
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

std::optional<double> seconds_allowed(const Run& run) {
    const TimeLimit* limit = scheduler_limit(run);
    return limit != nullptr ? std::optional(seconds(end_of_limit(*limit))) : std::nullopt;
}

const DeclaredTable progress_table({.name = "progress",
                                    .description = "How far the job has come, and when it will end",
                                    .make = tables::progress,
                                    .takes_by = true,
                                    .on_page = {.page = Page::performance, .load = Load::live},
                                    .gauges = {"name", "share,done,total,remaining_s", Gauges::top_rows},
                                    .probe = schema::Probe::regions});

const rules::DeclaredRule time_limit_rule({"time_limit", time_limit, "progress", "the progress", 290});

}  // namespace parscope::analysis
