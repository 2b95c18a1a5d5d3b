// Rules about waiting. The waits that one function causes are due to a blocked partner if that was off the CPU there, a
// serial section if only one rank runs it, and uneven load if the late ranks compute more than those that wait. Else
// the ranks take turns at being late.
#include <fmt/core.h>

#include <set>

#include "analysis/code/names.hpp"
#include "analysis/code/python.hpp"
#include "analysis/imported.hpp"
#include "analysis/mpi/waiting/culprit.hpp"
#include "analysis/mpi/waiting/late_gpus.hpp"
#include "analysis/rules.hpp"
#include "analysis/threads/blocking.hpp"
#include "analysis/threads/worker_groups.hpp"

namespace parscope::analysis::rules {

using table::format_duration;

enum class Nature : uint8_t { uneven, serial, in_turn, blocked };

// All the waiting that one function causes.
struct Delay {
    const Wait* longest = nullptr;
    double time = 0;
    bool is_estimated = false;
    std::map<const Process*, double> waiters;
    std::map<const Process*, double> causes;
    std::map<std::pair<FunctionId, std::string>, double> calls;  // by MPI function and caller
    std::map<WaitKind, double> kinds;
    Nature nature = Nature::uneven;
    const BlockingCall* blocking = nullptr;  // in which the late rank spent most of that function's time
};

namespace {

template <class Key>
Key greatest(const std::map<Key, double>& times) {
    return std::ranges::max_element(times, {}, [](const auto& entry) { return entry.second; })->first;
}

std::vector<int> notable(const std::map<const Process*, double>& times) {
    std::vector<int> ranks;
    const double most = times.at(greatest(times));
    for (const auto& [process, time] : times)
        if (4 * time >= most) ranks.push_back(process->rank.value_or(0));
    return ranks;
}

std::vector<Delay> find_delays(const Evidence& evidence) {
    const model::Code& code = evidence.run.code;
    const Names& names = evidence.query.analysis.names();
    std::vector<std::string> callers;
    for (SiteId site = 0; site < code.sites.size(); site++) {
        const FunctionId wrapper = names.wrapper_of(site);
        const std::string words = names.place_of(site) + (wrapper == 0 ? "" : " through " + code.name_of(wrapper));
        const model::Place& line = code.caller_of(site);
        callers.push_back(code.is_python(line.function) ? table::with_line(words, code.files[line.file], line.line)
                                                        : words);
    }
    std::set<std::pair<const Process*, uint32_t>> main_threads;
    for (const RankTime& rank : evidence.ranks) main_threads.emplace(rank.process, rank.thread);
    std::map<std::tuple<std::optional<FunctionId>, bool, std::string>, Delay> by_function;
    for (const Wait& wait : evidence.query.analysis.waiting().waits) {
        // A rank that was late because it was in MPI, or pickled for it, is no work to share out.
        const bool was_in_mpi =
            wait.on_gpu == nullptr && wait.is_sampled &&
            (code.functions[wait.function.value_or(0)].binary == 0 || wait.function == code.pickling);
        if (wait.cause == nullptr || was_in_mpi || !main_threads.contains({wait.waiter.process, wait.waiter.thread}))
            continue;
        Delay& delay = wait.on_gpu != nullptr ? by_function[{std::nullopt, false, work_name(*wait.on_gpu)}]
                                              : by_function[{wait.function, wait.is_sampled, ""}];
        const double time = wait.time / 1e9;
        if (delay.longest == nullptr || wait.time > delay.longest->time) delay.longest = &wait;
        delay.time += time;
        delay.is_estimated |= wait.is_estimated;
        delay.waiters[wait.waiter.process] += time;
        delay.causes[wait.cause] += time;
        delay.calls[{code.function_named(code.call_at(wait.waiter.site)), callers[wait.waiter.site]}] += time;
        delay.kinds[wait.kind] += time;
    }
    std::vector<Delay> delays;
    for (auto& [function, delay] : by_function)
        if (evidence.matters(delay.time / evidence.at_once)) delays.push_back(std::move(delay));
    return delays;
}

// Outside MPI, callees included.
double time_in(const Evidence& evidence, const Process& process, FunctionId function) {
    const Profile& profile = evidence.query.analysis.profile();
    const RankTime* rank = rank_time_of(evidence.query.analysis.overview, process);
    std::map<PathId, int64_t> paths;
    for (const Sample& sample : profile.wall(process, rank->thread))
        paths[sample.path] += sample.in_call ? 0 : sample.weight;
    int64_t weight = 0;
    for (const auto& [path, own] : paths)
        weight += std::ranges::count(profile.functions_on(path), function) != 0 ? own : 0;
    return seconds(Nanoseconds(weight));
}

// For a library's function, ", under make_mesh": the user's function in Python below which it mostly ran.
std::string under_python(const Evidence& evidence, const Process& process, FunctionId function) {
    const model::Code& code = evidence.run.code;
    if (code.importing == 0 || is_users_python(code, function)) return {};
    const Profile& profile = evidence.query.analysis.profile();
    std::map<FunctionId, double> callers;
    for (const auto& [path, sampled] : by_path(profile.of(process, 0))) {
        FunctionId caller = 0;
        for (const FunctionId each : profile.functions_on(path)) {
            if (each == function) {
                callers[caller] += static_cast<double>(sampled.weight);
                break;
            }
            if (is_users_python(code, each) && !code.name_of(each).ends_with('>')) caller = each;
        }
    }
    return callers.empty() || greatest(callers) == 0 ? "" : ", under " + code.name_of(greatest(callers));
}

double mean_computing(const Evidence& evidence, const std::map<const Process*, double>& weights) {
    double sum = 0;
    double all = 0;
    for (const RankTime& rank : evidence.query.analysis.overview.ranks) {
        const auto weight = weights.find(rank.process);
        if (weight == weights.end()) continue;
        sum += weight->second * seconds(rank.computing());
        all += weight->second;
    }
    return sum / all;
}

// The call under the late rank's function that explains most of the waiting, if there is one.
const BlockingCall* blocking_behind(const Evidence& evidence, const Delay& delay) {
    const Wait& wait = *delay.longest;
    if (!wait.is_sampled || !wait.function || wait.on_gpu != nullptr) return nullptr;
    const Profile& profile = evidence.query.analysis.profile();
    const Process& late = *greatest(delay.causes);
    Nanoseconds all = 0;
    std::pair<Nanoseconds, const BlockingCall*> longest{0, nullptr};
    for (const BlockingCall& call : late.metrics<schema::BlockingCall>()) {
        if (!call.is_leading || !is_in_span(late, call) || call.kind == "file" ||
            std::ranges::count(profile.functions_on(profile.path_of(call)), *wait.function) == 0)
            continue;
        const Nanoseconds time = Range{call.covered, blocked_time(late, call)}.length();
        all += time;
        if (time > longest.first) longest = {time, &call};
    }
    const double waited = delay.waiters.at(greatest(delay.waiters)) * delay.causes.at(&late) / delay.time;
    return 2 * seconds(all) > waited ? longest.second : nullptr;
}

Nature nature_of(const Evidence& evidence, const Delay& delay) {
    if (delay.blocking != nullptr) return Nature::blocked;
    const Wait& wait = *delay.longest;
    const Process* cause = greatest(delay.causes);
    if (wait.is_sampled && wait.on_gpu == nullptr && delay.causes.at(cause) > 0.9 * delay.time) {
        const double late = time_in(evidence, *cause, wait.function.value_or(0));
        const bool is_alone = std::ranges::all_of(delay.waiters, [&](const auto& waiter) {
            return waiter.first == cause || !evidence.query.analysis.profile().keeps(*waiter.first) ||
                   time_in(evidence, *waiter.first, wait.function.value_or(0)) < 0.02 * late;
        });
        if (is_alone) return Nature::serial;
        // The waiter may have more of other work, so that their sums are equal.
        const Process* waiter = greatest(delay.waiters);
        if (2 * (late - time_in(evidence, *waiter, wait.function.value_or(0))) > delay.waiters.at(waiter))
            return Nature::uneven;
    }
    const double more = mean_computing(evidence, delay.causes) - mean_computing(evidence, delay.waiters);
    return 2 * more > delay.waiters.at(greatest(delay.waiters)) ? Nature::uneven : Nature::in_turn;
}

const std::vector<Delay>& delays_of(const Evidence& evidence) {
    if (evidence.delays) return *evidence.delays;
    std::vector<Delay> delays = find_delays(evidence);
    for (Delay& delay : delays) {
        delay.blocking = blocking_behind(evidence, delay);
        delay.nature = nature_of(evidence, delay);
    }
    return *(evidence.delays = std::make_shared<std::vector<Delay>>(std::move(delays)));
}

std::string title_of(const Evidence& evidence, const Delay& delay) {
    const model::Code& code = evidence.run.code;
    const std::vector<int> waiters = notable(delay.waiters);
    const std::vector<int> causes = notable(delay.causes);
    const auto [function, caller] = greatest(delay.calls);
    const bool is_mutual = table::ranges(waiters) == table::ranges(causes);
    const bool is_one_call = delay.calls.at({function, caller}) > 0.9 * delay.time;
    return fmt::format("{} waited {}{}{} for {}{} in {}{}", capitalised(format_ranks(waiters)),
                       delay.is_estimated ? "about " : "", format_duration(delay.time),
                       waiters.size() > 1 ? " in all" : "", is_mutual ? "each other" : format_ranks(causes),
                       is_one_call ? "" : ", most", code.name_of(function),
                       caller.empty() ? "" : ", called by " + caller);
}

std::string meanwhile(const Evidence& evidence, const Delay& delay, Nature nature) {
    const model::Code& code = evidence.run.code;
    const Wait& wait = *delay.longest;
    const Process& late = *greatest(delay.causes);
    const Process& waiter = *greatest(delay.waiters);
    const std::string who = nature == Nature::in_turn && notable(delay.causes).size() > 1
                                ? "the late one"
                                : format_ranks({late.rank.value_or(0)});
    if (wait.on_gpu != nullptr)
        return fmt::format("Meanwhile {} waited for its GPU, which ran {}.", who, work_name(*wait.on_gpu));
    if (delay.blocking != nullptr) {
        const Profile& profile = evidence.query.analysis.profile();
        const model::Place caller = own_caller(code, profile, profile.path_of(*delay.blocking));
        return fmt::format("Meanwhile {} {}, called by {} ({}).", who, blocked_words(*delay.blocking),
                           table::with_line(caller_words(code, caller), code.files[caller.file], caller.line),
                           format_duration(seconds(blocked_time(late, *delay.blocking))));
    }
    if (!wait.function) return fmt::format("No sample shows what {} did meanwhile.", who);
    std::string name = evidence.query.analysis.names().label(*wait.function);
    if (!wait.is_sampled && (evidence.query.analysis.waiting().is_partial() || !evidence.run.coverage.has_samples))
        return fmt::format("Meanwhile {} was on its way to {}{}.", who, code.sites[wait.next_site].function,
                           wait.function == 0U ? "" : " in " + as_place(name));
    if (!wait.is_sampled)
        return fmt::format(
            "Meanwhile {} was on its way to {} in {}, in code that no sample shows: brief, in the kernel, or off the "
            "CPU.",
            who, code.sites[wait.next_site].function, as_place(name));
    const std::string time = format_duration(time_in(evidence, late, *wait.function));
    name += under_python(evidence, late, *wait.function);
    if (nature == Nature::serial) return fmt::format("Meanwhile {} alone ran {} ({}).", who, name, time);
    if (nature == Nature::in_turn)
        return fmt::format("Meanwhile {} ran {}, though the ranks compute about equally long.", who, name);
    return fmt::format("Meanwhile {} ran {} ({}, against {} on {}).", who, name, time,
                       format_duration(time_in(evidence, waiter, *wait.function)),
                       format_ranks({waiter.rank.value_or(0)}));
}

// Where the log was not read, two ranks' samples may still show a function.
std::string format_difference(const Evidence& evidence, const RankTime& most, const RankTime& least) {
    const Profile& profile = evidence.query.analysis.profile();
    if (!evidence.query.analysis.waiting().is_partial() || !profile.weighs_time) return {};
    PathWeights more;
    PathWeights less;
    add_samples(more, profile.of(*most.process, most.thread));
    add_samples(less, profile.of(*least.process, least.thread));
    const std::optional<FunctionId> function =
        Culprits(evidence.run.code, profile)
            .by_difference(more, less, static_cast<double>(most.useful() - least.useful()));
    if (!function) return {};
    return fmt::format(" They differ most in {} ({}, against {}).",
                       as_place(evidence.query.analysis.names().label(*function)),
                       format_duration(time_in(evidence, *most.process, *function)),
                       format_duration(time_in(evidence, *least.process, *function)));
}

// These waits need no balancing: the work could go on while others use the window.
std::optional<const char*> one_sided_advice(const Delay& delay) {
    switch (greatest(delay.kinds)) {
        case WaitKind::no_progress:
            return "This MPI serves one-sided calls only while their target is inside MPI. Turn on its asynchronous "
                   "progress, or call MPI_Iprobe now and then in that work.";
        case WaitKind::lock: return "Unlock the window before that work, or use shared locks.";
        default: return std::nullopt;
    }
}

// Sharing the work out turns the waiting of all ranks into work, and so saves its mean. Not blocking saves all of it.
Findings findings_of(const Evidence& evidence, Nature nature, const std::function<const char*(const Delay&)>& advice) {
    Findings findings;
    for (const Delay& delay : delays_of(evidence))
        if (delay.nature == nature)
            findings.push_back({title_of(evidence, delay), meanwhile(evidence, delay, nature),
                                one_sided_advice(delay).value_or(advice(delay)),
                                nature == Nature::blocked ? delay.waiters.at(greatest(delay.waiters))
                                                          : delay.time / evidence.at_once});
    return findings;
}

}  // namespace

Findings uneven_load(const Evidence& evidence) {
    if (!evidence.run.has_mpi || evidence.ranks.empty()) return {};
    // Time off the CPU is no load.
    const auto [least, most] = std::ranges::minmax(evidence.query.analysis.overview.ranks, {}, &RankTime::useful);
    const double imbalance = std::min(evidence.imbalance, seconds(most.useful() - least.useful()));
    if (!evidence.query.ranks.empty() || !delays_of(evidence).empty() || !evidence.matters(imbalance))
        return findings_of(evidence, Nature::uneven, [](const Delay&) { return "Balance that work."; });
    // No one function is to blame.
    return {{"The ranks' load is uneven",
             fmt::format("Rank {} computed for {}, and rank {} for {}.{}", most.process->rank.value_or(0),
                         format_duration(seconds(most.useful())), least.process->rank.value_or(0),
                         format_duration(seconds(least.useful())), format_difference(evidence, most, least)),
             has_samples(evidence.run) ? "Balance the work; `--table functions --by rank` shows where it differs."
                                       : "Balance the work.",
             imbalance}};
}

Findings serial_section(const Evidence& evidence) {
    return findings_of(evidence, Nature::serial, [](const Delay&) { return "Share that work out, or overlap it."; });
}

Findings late_partner(const Evidence& evidence) {
    return findings_of(evidence, Nature::in_turn, [](const Delay& delay) {
        switch (greatest(delay.kinds)) {
            case WaitKind::late_sender:
                return "Send before that work, or receive with MPI_Irecv and compute meanwhile.";
            case WaitKind::late_receiver:
                return "Receive before that work, or send with MPI_Isend and compute meanwhile.";
            default: return "Balance each step, or synchronise less often.";
        }
    });
}

Findings blocked_partner(const Evidence& evidence) {
    return findings_of(evidence, Nature::blocked, [](const Delay& delay) {
        const std::string& kind = delay.blocking->kind;
        return kind == "sleep"   ? "Remove that sleep, or shorten it."
               : kind == "lock"  ? "Hold that lock for less time, or give each rank a lock of its own."
               : kind == "gil"   ? "Move its other threads' Python work into processes."
               : kind == "child" ? "Let that child run beside the job, and wait for it later."
                                 : "Wait for that less often, or compute meanwhile.";
    });
}

const DeclaredRule blocked_partner_rule({"blocked_partner", blocked_partner, "blocked", "the blocked calls", 5});
const DeclaredRule uneven_load_rule({"uneven_load", uneven_load, "waits", "the waits", 0});
const DeclaredRule serial_section_rule({"serial_section", serial_section, "waits", "the waits", 10});
const DeclaredRule late_partner_rule({"late_partner", late_partner, "waits", "the waits", 20});

}  // namespace parscope::analysis::rules
