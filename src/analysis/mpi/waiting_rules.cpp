// Rules about waiting: one for each nature of delay.
#include <fmt/core.h>

#include "analysis/code/names.hpp"
#include "analysis/code/python.hpp"
#include "analysis/imported.hpp"
#include "analysis/mpi/delays.hpp"
#include "analysis/mpi/waiting/culprit.hpp"
#include "analysis/mpi/waiting/late_gpus.hpp"
#include "analysis/regions/causes.hpp"
#include "analysis/threads/worker_groups.hpp"

namespace parscope::analysis::rules {
namespace {

using table::format_duration;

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
    return callers.empty() || key_of_most(callers) == 0 ? "" : ", under " + code.name_of(key_of_most(callers));
}

std::string title_of(const Evidence& evidence, const Delay& delay) {
    const model::Code& code = evidence.run.code;
    const std::vector<int> waiters = notable(delay.waiters);
    const std::vector<int> causes = notable(delay.causes);
    const auto [function, caller] = key_of_most(delay.calls);
    const bool is_mutual = table::ranges(waiters) == table::ranges(causes);
    const double share = delay.calls.at({function, caller}) / delay.time;
    return fmt::format("{} waited {}{}{} for {}{} in {}{}", capitalised(format_ranks(waiters)),
                       delay.is_estimated ? "about " : "", format_duration(delay.time),
                       waiters.size() > 1 ? " in all" : "", is_mutual ? "each other" : format_ranks(causes),
                       share > 0.9   ? ""
                       : share > 0.5 ? ", most"
                                     : ", longest",
                       code.name_of(function), caller.empty() ? "" : ", called by " + caller);
}

std::string meanwhile(const Evidence& evidence, const Delay& delay, Nature nature) {
    const model::Code& code = evidence.run.code;
    const Wait& wait = *delay.longest;
    const Process& late = *delay.late;
    const Process& waiter = *delay.waiter;
    const std::string who = nature == Nature::in_turn && notable(delay.causes).size() > 1
                                ? "the straggler"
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
    const double own = time_in(evidence, late, *wait.function, delay.phase);
    name += under_python(evidence, late, *wait.function);
    // A kernel's label says more than the template that runs it.
    LateRegions regions(evidence.run);
    if (const Region* region = regions.of(wait); region != nullptr && name.find(region->name) == std::string::npos)
        name += " in the region " + region->name;
    std::string second = delay.second ? as_place(evidence.query.analysis.names().label(*delay.second)) : "";
    second = name.starts_with(second) ? "" : ", and " + second;
    if (delay.lesser_ones > (second.empty() ? 0 : 1) && delay.time > 2 * own) second += ", among others";
    if (nature == Nature::serial)
        return fmt::format("Meanwhile {} alone ran {} ({}){}.", who, name, format_duration(own), second);
    const std::string other = format_ranks({waiter.rank.value_or(0)});
    const double others = time_in(evidence, waiter, *wait.function, delay.phase);
    if (nature == Nature::in_turn)
        return fmt::format("Meanwhile {} ran {}, though {}.", who, name,
                           std::max(own, others) < 1.5 * std::min(own, others)
                               ? "the ranks spend about equally long there"
                               : "their loads differ too little to explain that");
    if (own > 1.1 * others)
        return fmt::format("Meanwhile {} ran {} ({}, against {} on {}{}){}.", who, name, format_duration(own),
                           format_duration(others), other,
                           delay.phase.is_all() ? ""
                                                : fmt::format(", from {:.1f} to {:.1f} s", seconds(delay.phase.from),
                                                              seconds(delay.phase.to)),
                           second);
    const auto useful = [&](const Process& process) {
        return format_duration(seconds(rank_time_of(evidence.query.analysis.overview, process)->useful()));
    };
    return fmt::format("Meanwhile {} ran {}. In all it computed for {}, against {} on {}.", who, name, useful(late),
                       useful(waiter), other);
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
    switch (key_of_most(delay.kinds)) {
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
    for (const Delay& delay : delays_of(evidence).notable)
        if (delay.nature == nature)
            findings.push_back({title_of(evidence, delay), meanwhile(evidence, delay, nature),
                                one_sided_advice(delay).value_or(advice(delay)),
                                nature == Nature::blocked ? most_of(delay.waiters) : delay.time / evidence.at_once});
    return findings;
}

}  // namespace

Findings uneven_load(const Evidence& evidence) {
    if (!evidence.run.has_mpi || evidence.ranks.empty()) return {};
    // Time off the CPU is no load.
    const auto [least, most] = std::ranges::minmax(evidence.query.analysis.overview.ranks, {}, &RankTime::useful);
    const Delays& delays = delays_of(evidence);
    const double imbalance =
        std::min(evidence.imbalance, seconds(most.useful() - least.useful())) - delays.pickling / evidence.at_once;
    if (!evidence.query.ranks.empty() || !delays.notable.empty() || !evidence.stands_out(imbalance))
        return findings_of(evidence, Nature::uneven,
                           [](const Delay&) { return "This is load imbalance: spread that work evenly."; });
    // No one function is to blame.
    return {{"Load imbalance between the ranks",
             fmt::format("Rank {} computed for {}, and rank {} for {}.{}", most.process->rank.value_or(0),
                         format_duration(seconds(most.useful())), least.process->rank.value_or(0),
                         format_duration(seconds(least.useful())), format_difference(evidence, most, least)),
             has_samples(evidence.run) ? "Balance the work; `--table functions --by rank` shows where it differs."
                                       : "Balance the work.",
             imbalance}};
}

Findings serial_section(const Evidence& evidence) {
    return findings_of(evidence, Nature::serial, [](const Delay&) {
        return "This is a serial section: parallelise it, or overlap it with other work.";
    });
}

Findings late_partner(const Evidence& evidence) {
    return findings_of(evidence, Nature::in_turn, [](const Delay& delay) {
        switch (key_of_most(delay.kinds)) {
            case WaitKind::late_sender:
                return "This is a late-sender wait state: send before that work, or receive with MPI_Irecv and compute "
                       "meanwhile.";
            case WaitKind::late_receiver:
                return "This is a late-receiver wait state: receive before that work, or send with MPI_Isend and "
                       "compute meanwhile.";
            default: return "Balance the load within each step, or synchronise less often.";
        }
    });
}

Findings blocked_partner(const Evidence& evidence) {
    return findings_of(evidence, Nature::blocked, [](const Delay& delay) {
        const std::string& kind = delay.blocking->kind;
        return kind == "sleep"   ? "Remove that sleep, or shorten it."
               : kind == "lock"  ? "Hold that lock for less time, or give each rank a lock of its own."
               : kind == "gil"   ? "Move its other threads' Python work into processes."
               : kind == "child" ? "Let that child process run in the background, and wait for it later."
                                 : "Wait for that less often, or compute meanwhile.";
    });
}

const DeclaredRule blocked_partner_rule({"blocked_partner", blocked_partner, "blocked", "the blocked calls", 5});
const DeclaredRule uneven_load_rule({"uneven_load", uneven_load, "waits", "the wait states", 0});
const DeclaredRule serial_section_rule({"serial_section", serial_section, "waits", "the wait states", 10});
const DeclaredRule late_partner_rule({"late_partner", late_partner, "waits", "the wait states", 20});

}  // namespace parscope::analysis::rules
