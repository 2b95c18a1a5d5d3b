#include "analysis/compare/sweep_tables.hpp"

#include <fmt/format.h>

#include "analysis/columns.hpp"
#include "analysis/compare/explanation.hpp"

namespace parscope::compare {
namespace {

using namespace analysis::tables;

const char* status_of(const Trial& trial) {
    if (!trial.runs.empty()) return trial.runs.front().was_cut ? "ended early" : "finished";
    return !trial.fits ? "too large" : trial.failure.empty() ? "not run" : "failed";
}

const TrialRun& middle_run(const Trial& trial) {
    std::vector<const TrialRun*> runs;
    runs.reserve(trial.runs.size());
    for (const TrialRun& run : trial.runs) runs.push_back(&run);
    std::ranges::sort(runs, {}, [](const TrialRun* run) {
        return run->was_cut ? run->steps.found.step_s.value_or(0) : run->measures.wall;
    });
    return *runs[(runs.size() - 1) / 2];
}

Value core_hours(const Trial& trial, const Number& time, double times = 1) {
    return time ? Value(*time * times * trial.cores() / 3600) : Value();
}

std::string labels_of(const Sweep& sweep, const std::vector<size_t>& places) {
    constexpr size_t max_named = 3;
    std::vector<std::string> labels;
    for (size_t i = 0; i < std::min(places.size(), max_named); i++) labels.push_back(sweep.trials[places[i]].label());
    if (places.size() > max_named) labels.push_back(fmt::format("and {} more", places.size() - max_named));
    return fmt::format("{}", fmt::join(labels, "; "));
}

std::string why_not_compared(const TrialScore& score) {
    if (score.step) return "it did not finish, and a faster one showed no steps";
    if (score.is_guess) return "it does not show the steps that the other trials show";
    return "no steps were found in it";
}

}  // namespace

Table sweep_table(const Sweep& sweep, const Verdict& verdict) {
    const bool by_step = verdict.yardstick == Yardstick::step;
    Table result{.columns = {count_column("ranks"),
                             count_column("threads"),
                             {"settings"},
                             count_column("cores"),
                             time_column("time_s"),
                             time_column("step_s", "estimated"),
                             {"speed_up", Unit::number, Combine::latest, "speed_up_estimated"},
                             {"efficiency", Unit::share, Combine::latest, "speed_up_estimated"},
                             {.name = "core_hours", .unit = Unit::number, .is_shown = !by_step},
                             {"core_hours_per_1000_steps", Unit::number, Combine::latest, "estimated", by_step},
                             count_column("runs"),
                             {"spread", Unit::share},
                             {"is_advised", Unit::flag},
                             flag_column("is_fastest"),
                             {"status"},
                             hidden({"ideal_speed_up", Unit::number}),
                             hidden(count_column("nodes")),
                             hidden(time_column("wall_s")),
                             hidden(count_column("steps")),
                             hidden(bytes_column("peak_rss_bytes")),
                             hidden({"parallel_efficiency", Unit::share}),
                             hidden({"finding"}),
                             hidden({"run"}),
                             hidden({"trial"}),
                             hidden({"command"}),
                             flag_column("estimated"),
                             flag_column("speed_up_estimated")}};
    for (size_t i = 0; i < sweep.trials.size(); i++) {
        const Trial& trial = sweep.trials[i];
        const TrialScore& score = verdict.scores[i];
        const bool has_run = !trial.runs.empty();
        Row& row = result.rows.emplace_back(
            Row{only_if(has_run || trial.ranks, integer(trial.ranks_used())),
                only_if(has_run || trial.threads, integer(trial.threads_used())), text_or_null(trial.settings),
                only_if(has_run || trial.ranks || trial.threads, integer(trial.cores())), number_or_null(score.time),
                number_or_null(score.step), number_or_null(score.speed_up), number_or_null(score.efficiency),
                core_hours(trial, score.time), core_hours(trial, score.step, 1000), integer(trial.runs.size()),
                number_or_null(score.spread), verdict.advised == i, verdict.fastest == i, status_of(trial),
                number_or_null(score.ideal_speed_up)});
        if (has_run) {
            const TrialRun& run = middle_run(trial);
            const Measures& measures = run.measures;
            row.insert(row.end(), {integer(measures.nodes), measures.wall,
                                   only_if(run.steps.found.total > 0 && !score.is_guess, run.steps.found.total),
                                   only_if(measures.peak_rss.has_value(), integer(measures.peak_rss.value_or(0))),
                                   number_or_null(measures.factor_values[Factor::parallel]), text_or_null(run.finding),
                                   measures.name});
        }
        row.resize(result.position("trial"));
        row.insert(row.end(), {trial.label(), trial.line, score.is_guess, score.is_speed_up_guess});
    }
    return result;
}

Table sweep_breakdown(const Sweep& sweep) {
    Table result{.columns = {{"trial"}, hidden({"kind"}), {"name"}, {"share", Unit::share}}};
    for (const Trial& trial : sweep.trials) {
        if (trial.runs.empty()) continue;
        const auto& times = middle_run(trial).measures.part_times;
        double all = 0;
        for (const Number& time : times) all += time.value_or(0);
        for (size_t kind = 0; kind < times.size(); kind++)
            if (const Number& time = times[kind])
                result.rows.push_back(
                    {trial.label(), time_kinds[kind].kind, time_kinds[kind].name, share_of(*time, all)});
    }
    return result;
}

Table sweep_setting(const Sweep& sweep) {
    Table result{.columns = {{"name"}, prose_column("value")}, .rows = {{"Command", sweep.command}}};
    for (const auto& [name, source] :
         {std::pair("Processor", "machine"), {"MPI", "mpi"}, {"Compiler", "compiler"}, {"System", "system"}}) {
        std::set<std::string> values;
        for (const Trial& trial : sweep.trials)
            for (const TrialRun& run : trial.runs)
                for (const auto& [key, value] : run.measures.settings)
                    if (key.first == source) values.insert(key.first == "machine" ? value : key.second + ' ' + value);
        if (!values.empty()) result.rows.push_back({name, fmt::format("{}", fmt::join(values, "; "))});
    }
    return result;
}

std::vector<SweepAdvice> advice_of(const Sweep& sweep, const Verdict& verdict) {
    if (!verdict.fastest || !verdict.advised || !verdict.first) return {};
    const auto advice = [&](const std::string& heading, size_t i, size_t first) {
        const Trial& trial = sweep.trials[i];
        const TrialScore& score = verdict.scores[i];
        const char* mark = score.is_speed_up_guess ? "~" : "";
        std::string why = fmt::format("{}: {}{}", trial.label(), table::format_duration(score.measure.value_or(0)),
                                      verdict.yardstick == Yardstick::step ? " a step" : "");
        if (i != first)
            why += fmt::format(", {}{} times as fast as {}", mark, format_ratio(score.speed_up.value_or(0)),
                               sweep.trials[first].label());
        if (trial.cores() != sweep.trials[first].cores())
            why += fmt::format(", {}{} efficient", mark, table::percent(score.efficiency.value_or(0)));
        return SweepAdvice{heading, why, trial.line};
    };
    const auto has_run = [](const Trial& trial) { return !trial.runs.empty(); };
    const auto is_timed = [](const TrialScore& score) { return score.measure.has_value(); };
    if (std::ranges::count_if(verdict.scores, is_timed) == 1 && std::ranges::count_if(sweep.trials, has_run) > 1)
        return {advice("The only one that could be timed", *verdict.advised, *verdict.first)};
    if (verdict.fastest == verdict.advised)
        return {advice("Advised, and the fastest", *verdict.advised, *verdict.first)};
    return {
        advice("Fastest", *verdict.fastest, *verdict.first),
        advice(fmt::format("Advised, as the largest that is still {} efficient", table::percent(sweep.min_efficiency)),
               *verdict.advised, *verdict.first)};
}

std::string method_of(const Sweep& sweep, const Verdict& verdict) {
    if (!verdict.first || !verdict.reference) return {};
    const bool has_repeats =
        std::ranges::any_of(sweep.trials, [](const Trial& trial) { return trial.runs.size() > 1; });
    return fmt::format(
        "{}{} Speed-up is against {}. Efficiency is the core-hours of {} divided by the trial's.",
        verdict.yardstick == Yardstick::step
            ? fmt::format(
                  "Trials ran for up to {:g} s, and are compared by the time of a step, without the first tenth.",
                  sweep.seconds.value_or(0))
        : verdict.yardstick == Yardstick::wall ? "Trials are compared by wall time."
                                               : "Trials are compared by the time from MPI_Init to MPI_Finalize.",
        has_repeats ? " A repeated trial shows its median." : "", sweep.trials[*verdict.first].label(),
        sweep.trials[*verdict.reference].label());
}

std::vector<std::string> remarks_on(const Sweep& sweep, const Verdict& verdict) {
    // Trials of which the same is to be said share a sentence.
    std::vector<std::pair<std::string, std::vector<size_t>>> said;
    const auto say = [&](size_t i, const std::string& words) {
        if (said.empty() || said.back().first != words) said.emplace_back(words, std::vector<size_t>());
        said.back().second.push_back(i);
    };
    for (size_t i = 0; i < sweep.trials.size(); i++) {
        const Trial& trial = sweep.trials[i];
        const TrialScore& score = verdict.scores[i];
        if (!trial.failure.empty()) say(i, (trial.runs.empty() ? "failed: " : "a repeat failed: ") + trial.failure);
        if (trial.runs.empty()) continue;
        if (!score.measure)
            say(i, "not compared, since " + why_not_compared(score) +
                       ". Leave out --seconds to time whole runs, or give more");
        else if (score.is_guess && score.step)
            say(i, "its time per step is estimated from less frequent calls, and so is marked ~");
        if (const TrialRun& run = middle_run(trial); run.measures.is_crowded)
            say(i, "it was oversubscribed, with more busy threads than cores");
        else if (!run.finding.empty() && (verdict.advised == i || verdict.fastest == i))
            say(i, fmt::format("{}. See parscope report {}", run.finding, table::shell_word(run.measures.name)));
    }
    for (const size_t i : verdict.rivals) say(i, "too close to tell from the fastest");
    for (const size_t i : verdict.borderline)
        say(i, fmt::format("too close to {} efficiency to tell whether it reaches that",
                           table::percent(sweep.min_efficiency)));
    std::vector<std::string> remarks;
    remarks.reserve(said.size());
    for (const auto& [words, places] : said)
        remarks.push_back(fmt::format("{}: {}.", labels_of(sweep, places), table::printable(words)));
    return remarks;
}

constexpr table::TableMeaning about_sweep{
    .rows =
        "A row for each trial: a combination of ranks, threads and settings. What the sweep did not choose is as "
        "measured. The columns from `nodes` to `run` are of the trial's median run.",
    .columns = {
        {"ranks", "count", "Its ranks."},
        {"threads", "count", "The threads of each rank."},
        {"settings", "text", "Its values of the variables of `--set`."},
        {"cores", "count", "The cores that it takes."},
        {"time_s", "seconds",
         "The median time of its runs, from `MPI_Init` to `MPI_Finalize`. It is the wall time if a trial has no MPI, "
         "or spends over 3 s and a tenth of its time outside it."},
        {"step_s", "seconds",
         "The median time of a step. With `--seconds`, trials are compared by that, over the steps that all have "
         "reached, without the first tenth."},
        {"speed_up", "number", "How many times as fast it is as the first trial on the fewest cores."},
        {"ideal_speed_up", "number", "The speed-up of perfect scaling."},
        {"efficiency", "share",
         "The scaling efficiency: the core-hours of the best trial on the fewest cores ÷ its own."},
        {"core_hours", "core-hours", "`cores` × `time_s`."},
        {"core_hours_per_1000_steps", "core-hours", "`cores` × 1,000 × `step_s`."},
        {"runs", "count",
         "How often it was run. A trial is repeated while it is too close to the fastest, or to the least efficiency, "
         "to tell."},
        {"spread", "share", "The range of those runs' times ÷ their median."},
        {"is_advised", "flag",
         "It is the largest trial that is still as efficient as `--efficiency` asks, unless a smaller one is faster."},
        {"is_fastest", "flag", "It is the fastest, which may cost far more."},
        {"status", "text",
         "`finished`, `ended early` by `--seconds`, `failed`, `too large` for the job's cores, or `not run`."},
        {"trial", "text", "The trial in words."},
        {"command", "text", "Its command line."},
        {"nodes", "count", "The nodes that it ran on."},
        {"wall_s", "seconds", "Its wall time."},
        {"steps", "count", "The steps that it made. It is null if none were found, or if they are a guess."},
        {"peak_rss_bytes", "bytes", "The peak resident size of its largest process."},
        {"parallel_efficiency", "share", "`parallel` of its table `efficiency`."},
        {"finding", "text", "Its first finding."},
        {"run", "text", "The run's folder, for `report`, `view` and `compare`."},
        {"estimated", "flag", "`step_s` is reckoned from a rarer call, since one rank alone may not show each step."},
        {"speed_up_estimated", "flag", "`speed_up` and `efficiency` rest on such an estimate."}}};

}  // namespace parscope::compare
