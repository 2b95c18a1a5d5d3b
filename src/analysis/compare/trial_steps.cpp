#include "analysis/compare/trial_steps.hpp"

#include <fmt/core.h>

#include "schema/steps.hpp"

namespace parscope::compare {
namespace {

// The same in each run of a program.
std::string stack_of(const model::Code& code, const model::Series* call) {
    std::string stack;
    for (; call->parent != nullptr; call = call->parent) {
        const model::Location& place = code.locations[call->location];
        stack += fmt::format("{} {:x} ", code.module_name(place.binary), place.address);
    }
    return stack;
}

// A call that has no marks is taken to have recurred since the steps began. One that began before them is not theirs.
std::map<std::string, double> paces_in(const model::Code& code, const model::Process& process,
                                       std::optional<Nanoseconds> start) {
    constexpr int64_t min_turns = 3;
    std::map<const model::Series*, std::pair<int64_t, Nanoseconds>> first_marks;
    for (const auto& page : process.metrics<schema::TurnMarks>())
        if (const std::optional<Nanoseconds> time = page.time[0])
            first_marks.try_emplace(page.parent, page.turns[0], *time);
    std::map<std::string, double> paces;
    for (const auto& call : process.metrics<schema::Recurring>()) {
        const auto marked = first_marks.find(&call);
        if (marked == first_marks.end() && !start) continue;
        const auto [turns, since] =
            marked != first_marks.end() ? marked->second : std::pair(int64_t{0}, start.value_or(0));
        const Nanoseconds length = call.time.value_or(since) - since;
        if (call.turns >= std::max(min_turns, turns + 1) && length > 0 && since >= start.value_or(since))
            paces.emplace(stack_of(code, &call), seconds(length) / static_cast<double>(call.turns - turns));
    }
    return paces;
}

// Where other calls come between a rare one's turns, those are counted at one of its callers. Empty if at none.
std::string counterpart_in(const TrialSteps& run, const std::string& stack) {
    if (run.paces.contains(stack)) return stack;
    std::string innermost;
    for (const auto& [caller, pace] : run.paces)
        if (stack.ends_with(caller) && caller.size() > innermost.size()) innermost = caller;
    return !innermost.empty() && run.paces.at(innermost) > 1.5 * run.found.step_s.value_or(0) ? innermost : "";
}

// By the calls that both come back to. Of those under one caller, the rarest keeps its pace.
Number slowness_of(const TrialSteps& run, const TrialSteps& against) {
    std::map<std::string, double> paces;
    for (const auto& [stack, pace] : run.paces)
        if (const std::string other = counterpart_in(against, stack); !other.empty())
            paces[other] = std::max(paces[other], pace);
    std::vector<double> ratios;
    ratios.reserve(paces.size());
    for (const auto& [stack, pace] : paces) ratios.push_back(pace / against.paces.at(stack));
    return median_of(ratios);
}

// All cores' seconds outside MPI, which more cores change little.
double work_a_step(const TrialSteps& run) {
    const analysis::StepMark& first = run.found.ranks.front().marks.front();
    const analysis::StepMark& last = run.found.ranks.front().marks.back();
    return run.cores * seconds(last.time - first.time - (last.in_mpi - first.in_mpi)) /
           static_cast<double>(run.found.total);
}

}  // namespace

TrialSteps trial_steps_of(const analysis::Analysis& analysis, int cores) {
    TrialSteps steps{analysis.steps(), {}, cores};
    std::vector<analysis::RankSteps>& ranks = steps.found.ranks;
    ranks.resize(std::min<size_t>(ranks.size(), 1));
    for (const analysis::RankTime& rank : analysis.overview.ranks) {
        const model::Process& process = *rank.process;
        if (!ranks.empty() && (process.world.value_or(0) != ranks[0].world || process.rank != ranks[0].rank)) continue;
        steps.paces = paces_in(analysis.run.code, process,
                               ranks.empty() ? std::nullopt : std::optional(ranks[0].marks.front().time));
        if (!steps.paces.empty()) break;
    }
    return steps;
}

CommonSteps::CommonSteps(const std::vector<const TrialSteps*>& runs) {
    const auto sureness = [](const TrialSteps* run) { return std::pair(!run->found.is_guess, run->found.total); };
    for (const TrialSteps* run : runs)
        if (run->has_any() && (surest_ == nullptr || sureness(run) > sureness(surest_))) surest_ = run;
    for (const TrialSteps* run : runs)
        if (surest_ != nullptr && !is_foreign(*run)) reached_by_all_ = std::min(reached_by_all_, run->found.total);
}

bool CommonSteps::is_foreign(const TrialSteps& run) const {
    if (surest_ == nullptr || (run.has_any() && run.found.landmark == surest_->found.landmark)) return false;
    if (!run.has_any() || run.found.is_guess) return true;
    // Two runs may each be sure of its steps, and one of them count only those that rebuild a list of neighbours.
    const auto differs = [](double ratio, double limit) { return ratio > limit || ratio < 1 / limit; };
    const Number slowness = slowness_of(run, *surest_);
    return slowness ? differs(run.found.step_s.value_or(0) / surest_->found.step_s.value_or(1) / *slowness, 1.5)
                    : differs(work_a_step(run) / work_a_step(*surest_), 5);
}

Number CommonSteps::step_of(const TrialSteps& run) const {
    constexpr int64_t min_common = 20;
    if (surest_ == nullptr) return std::nullopt;
    if (is_foreign(run)) {
        const Number slowness = slowness_of(run, *surest_);
        // The rare call may not keep its pace. More cores seldom make a program over twice as efficient.
        const double max_slowness = 2.0 * surest_->cores / run.cores;
        const bool has_fewer_cores = run.cores < surest_->cores;
        if (!slowness || (has_fewer_cores && *slowness > max_slowness)) return std::nullopt;
        return *slowness * step_of(*surest_).value_or(0);
    }
    if (reached_by_all_ < min_common) return run.found.steady_step_s;
    const int64_t warm = reached_by_all_ / 10;
    const std::vector<analysis::StepMark>& marks = run.found.ranks.front().marks;
    return seconds(mark_at(marks, reached_by_all_).time - mark_at(marks, warm).time) /
           static_cast<double>(reached_by_all_ - warm);
}

}  // namespace parscope::compare
