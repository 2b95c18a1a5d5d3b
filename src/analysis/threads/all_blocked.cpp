#include "analysis/threads/all_blocked.hpp"

#include "analysis/overview/off_cpu.hpp"
#include "analysis/threads/blocking.hpp"
#include "analysis/threads/worker_groups.hpp"

namespace parscope::analysis {
namespace {

// Processes are not read at one instant, so a younger call may be over already.
constexpr Nanoseconds min_blocked_age = 1'000'000'000;

// For how long the main thread has waited for another. One that sleeps will wake by itself.
Nanoseconds age_of_wait(const Process& process) {
    if (const BlockingCall* call = call_in_progress(process, 0))
        return call->kind == "sleep" ? Nanoseconds(0) : Range{*call->since, process.life().to}.length();
    const std::optional<Range> sleep = is_in_file_call(process, 0) ? std::nullopt : last_sleep(process);
    return sleep ? sleep->length() : Nanoseconds(0);
}

// Whether its threads have all rested for that long. One that only looks now and then, as a watchdog does, rests.
bool has_rested(const Profile& profile, const Process& process, Nanoseconds age) {
    constexpr int64_t max_duty = 50;  // a fiftieth
    Nanoseconds worked = 0;
    for (const auto& [number, thread] : process.threads) {
        if (thread.facts.ended_ns < process.life().to) continue;
        const bool is_sampled = thread.facts.sampling != schema::Sampling::off && profile.weighs_time;
        if (!is_sampled && call_in_progress(process, number) == nullptr) return false;
        for (const Sample& sample : profile.of(process, number, {process.life().to - age}))
            worked += is_sampled ? sample.weight : 0;
    }
    return worked * max_duty < age;
}

}  // namespace

std::optional<AllBlocked> all_blocked(const Analysis& analysis) {
    const Overview& overview = analysis.overview;
    if (overview.groups.empty() || overview.status == Status::finished) return std::nullopt;
    const WorkerGroup& last =
        *std::ranges::max_element(overview.groups, {}, [](const WorkerGroup& group) { return group.span.to; });
    // Those of a job that was killed do not end at one moment.
    const auto was_there = [&](const Process& process) {
        return overview.status == Status::running ? process.facts.ended_ns > process.life().to
                                                  : process.life().to + min_blocked_age > last.span.to;
    };
    AllBlocked all{.are_workers = !last.is_launched, .age = model::never};
    std::vector<const Process*> others;
    for (const Process& process : analysis.run.processes) {
        const RankTime* rank = rank_time_of(overview, process);
        const bool is_member = rank != nullptr && (last.is_launched || rank->role == ProcessRole::worker) &&
                               rank->span.within(last.span).length() > 0;
        if (!process.rank || !was_there(process)) {
            all.ended += is_member ? 1 : 0;
            continue;
        }
        others.push_back(&process);
        if (!is_member) continue;
        all.living++;
        all.age = std::min(all.age, age_of_wait(process));
    }
    // Idle workers are no sign of anything while their parent sleeps.
    if (last.parent && overview.ranks[*last.parent].process->life().to >= last.span.to - min_blocked_age)
        all.age = std::min(all.age, age_of_wait(*overview.ranks[*last.parent].process));
    const auto rests = [&](const Process* process) {
        return has_rested(analysis.profile(), *process, min_blocked_age);
    };
    if (all.living == 0 || all.age < min_blocked_age || !std::ranges::all_of(others, rests)) return std::nullopt;
    return all;
}

}  // namespace parscope::analysis
