#include "analysis/compare/sweep.hpp"

#include <cmath>

#include "analysis/compare/listing.hpp"
#include "analysis/overview/tables.hpp"
#include "analysis/table/rows.hpp"

namespace parscope::compare {
namespace {

std::vector<const TrialRun*> all_runs(const Sweep& sweep) {
    std::vector<const TrialRun*> runs;
    for (const Trial& trial : sweep.trials)
        for (const TrialRun& run : trial.runs) runs.push_back(&run);
    return runs;
}

double time_of(const TrialRun* run) { return run->measures.span.value_or(run->measures.wall); }

// A run that has finished before any other was cut is faster than those, whether or not it shows steps.
bool would_steps_miss_a_faster_run(const std::vector<const TrialRun*>& runs, const CommonSteps& common) {
    return std::ranges::any_of(runs, [&](const TrialRun* run) {
        const auto is_slower = [&](const TrialRun* other) { return !other->was_cut || time_of(other) > time_of(run); };
        return !run->was_cut && !common.step_of(run->steps) && std::ranges::all_of(runs, is_slower);
    });
}

// A launcher's second would spoil a short trial, and means nothing to a long job. But a program may also do real work
// outside MPI's span.
Yardstick yardstick_of(const Sweep& sweep, const CommonSteps& common) {
    const std::vector<const TrialRun*> runs = all_runs(sweep);
    const bool was_any_cut = std::ranges::any_of(runs, &TrialRun::was_cut);
    const auto stepped =
        static_cast<size_t>(std::ranges::count_if(runs, [](const TrialRun* run) { return run->steps.has_any(); }));
    if (sweep.seconds && stepped > 0 && (was_any_cut || stepped == runs.size()) &&
        !would_steps_miss_a_faster_run(runs, common))
        return Yardstick::step;
    const auto is_mostly_span = [](const TrialRun* run) {
        const Measures& measures = run->measures;
        return run->was_cut || (measures.span && measures.wall - *measures.span <= std::max(3.0, 0.1 * measures.wall));
    };
    return std::ranges::all_of(runs, is_mostly_span) ? Yardstick::mpi_span : Yardstick::wall;
}

TrialScore score_of(const Trial& trial, Yardstick yardstick, const CommonSteps& common) {
    std::vector<double> times;
    std::vector<double> steps;
    std::vector<double> measures;
    for (const TrialRun& run : trial.runs) {
        times.push_back(yardstick == Yardstick::wall ? run.measures.wall : time_of(&run));
        const Number step = yardstick == Yardstick::step || common.is_foreign(run.steps) ? common.step_of(run.steps)
                                                                                         : run.steps.found.step_s;
        if (step) steps.push_back(*step);
        const Number measure = yardstick == Yardstick::step ? step : run.was_cut ? Number() : times.back();
        if (measure && *measure > 0) measures.push_back(*measure);
    }
    TrialScore score{median_of(times), median_of(steps), median_of(measures)};
    score.is_guess = std::ranges::any_of(trial.runs, [&](const TrialRun& run) { return common.is_foreign(run.steps); });
    if (score.measure && measures.size() > 1)
        score.spread = (std::ranges::max(measures) - std::ranges::min(measures)) / *score.measure;
    return score;
}

// How far off its measure may be, as a share of that.
double doubt_of(const TrialScore& score) {
    constexpr double of_one_run = 0.04;
    constexpr double least = 0.01;
    return score.spread ? std::max(*score.spread / 2, least) : of_one_run;
}

void find_close_calls(const Sweep& sweep, Verdict& verdict, size_t reference, size_t fastest, size_t advised) {
    const std::vector<TrialScore>& scores = verdict.scores;
    const auto measure = [&](size_t i) { return scores[i].measure.value_or(0); };
    const auto is_close = [&](double ratio, size_t one, size_t other) {
        return one != other && std::abs(std::log(ratio)) < doubt_of(scores[one]) + doubt_of(scores[other]);
    };
    for (size_t i = 0; i < scores.size(); i++) {
        const Number& efficiency = scores[i].efficiency;
        if (!efficiency) continue;
        if (is_close(measure(i) / measure(fastest), i, fastest)) {
            verdict.rivals.push_back(i);
            verdict.undecided.insert({i, fastest});
        }
        if (*efficiency >= sweep.min_efficiency && is_close(measure(i) / measure(advised), i, advised))
            verdict.undecided.insert({i, advised});
        if (measure(i) <= measure(advised) && is_close(*efficiency / sweep.min_efficiency, i, reference)) {
            verdict.borderline.push_back(i);
            verdict.undecided.insert({i, reference});
        }
    }
}

}  // namespace

TrialRun trial_run_of(const std::string& name, const analysis::Analysis& analysis, bool was_cut) {
    TrialRun run{measures_of(name, analysis), {}, main_program(analysis), {}, was_cut};
    run.steps = trial_steps_of(analysis, run.measures.cores);
    run.measures.items.clear();
    // Most trials leave part of the allocation idle, on purpose.
    const table::Rows findings(analysis::tables::findings({analysis}));
    for (size_t i = 0; i < findings.size() && run.finding.empty(); i++)
        if (findings.raw("rule", i) != "idle_cores") run.finding = findings.raw("title", i);
    return run;
}

int Trial::ranks_used() const { return ranks.value_or(runs.empty() ? 1 : runs.front().measures.ranks); }

int Trial::threads_used() const {
    return threads.value_or(runs.empty() ? 1 : std::max(runs.front().measures.threads / ranks_used(), 1));
}

int Trial::cores() const {
    return threads || runs.empty() ? ranks_used() * threads_used()
                                   : std::max(ranks_used(), runs.front().measures.cores);
}

std::string Trial::label() const {
    std::string text = ranks ? table::counted(*ranks, "rank") : "";
    if (threads) text += (ranks ? " × " : "") + table::counted(*threads, "thread");
    return text + (text.empty() || settings.empty() ? "" : ", ") + table::printable(settings);
}

Verdict verdict_of(const Sweep& sweep) {
    std::vector<const TrialSteps*> steps;
    for (const TrialRun* run : all_runs(sweep)) steps.push_back(&run->steps);
    const CommonSteps common(steps);
    Verdict verdict{yardstick_of(sweep, common)};
    std::vector<TrialScore>& scores = verdict.scores;
    for (const Trial& trial : sweep.trials) scores.push_back(score_of(trial, verdict.yardstick, common));

    std::vector<size_t> compared;
    for (size_t i = 0; i < scores.size(); i++)
        if (scores[i].measure) compared.push_back(i);
    if (compared.empty()) return verdict;
    const auto cores = [&](size_t i) { return static_cast<double>(sweep.trials[i].cores()); };
    const auto measure = [&](size_t i) { return scores[i].measure.value_or(0); };
    const size_t first = std::ranges::min(compared, {}, cores);
    const size_t reference = std::ranges::min(compared, {}, [&](size_t i) { return std::pair(cores(i), measure(i)); });
    const size_t fastest = std::ranges::min(compared, {}, measure);
    size_t advised = reference;
    for (const size_t i : compared) {
        const double ideal = measure(reference) * cores(reference) / cores(i);
        scores[i].speed_up = measure(first) / measure(i);
        scores[i].is_speed_up_guess =
            verdict.yardstick == Yardstick::step && i != first && (scores[i].is_guess || scores[first].is_guess);
        scores[i].ideal_speed_up = measure(first) / ideal;
        scores[i].efficiency = ideal / measure(i);
        if (ideal / measure(i) >= sweep.min_efficiency && measure(i) < measure(advised)) advised = i;
    }
    std::tie(verdict.first, verdict.reference, verdict.fastest, verdict.advised) =
        std::tie(first, reference, fastest, advised);
    find_close_calls(sweep, verdict, reference, fastest, advised);
    return verdict;
}

}  // namespace parscope::compare
