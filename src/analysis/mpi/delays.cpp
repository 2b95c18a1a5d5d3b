#include "analysis/mpi/delays.hpp"

#include <set>

#include "analysis/code/names.hpp"
#include "analysis/mpi/waiting/late_gpus.hpp"
#include "analysis/threads/worker_groups.hpp"

namespace parscope::analysis::rules {
namespace {

std::vector<Delay> delays_by_function(const Evidence& evidence, double& pickling) {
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
        if (wait.cause == nullptr || !main_threads.contains({wait.waiter.process, wait.waiter.thread})) continue;
        if (was_in_mpi && wait.function == code.pickling) pickling += wait.time / 1e9;
        if (was_in_mpi) continue;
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
    delays.reserve(by_function.size());
    for (auto& [function, delay] : by_function) delays.push_back(std::move(delay));
    std::ranges::stable_sort(delays, std::greater(), &Delay::time);
    return delays;
}

std::vector<Sample> samples_outside_mpi(const Evidence& evidence, const Process& process, Range range = {}) {
    const Analysis& analysis = evidence.query.analysis;
    std::vector<Sample> samples =
        analysis.profile().wall(process, rank_time_of(analysis.overview, process)->thread, range);
    std::erase_if(samples, [](const Sample& sample) { return sample.in_call; });
    return samples;
}

// Callees included.
std::map<FunctionId, double> times_of_functions(const Evidence& evidence, const Process& process, Range range) {
    std::map<FunctionId, double> times;
    for (const auto& [path, sampled] : by_path(samples_outside_mpi(evidence, process, range))) {
        const std::vector<FunctionId> functions = evidence.query.analysis.profile().functions_on(path);
        for (const FunctionId function : std::set(functions.begin(), functions.end()))
            times[function] += seconds(Nanoseconds(sampled.weight + sampled.off_cpu));
    }
    return times;
}

// Those that have the function on their paths.
std::vector<Sample> samples_under(const Evidence& evidence, const Process& process, FunctionId function) {
    const Profile& profile = evidence.query.analysis.profile();
    std::vector<Sample> samples = samples_outside_mpi(evidence, process);
    std::map<PathId, bool> has_it;
    std::erase_if(samples, [&](const Sample& sample) {
        const auto [known, is_new] = has_it.try_emplace(sample.path);
        if (is_new) known->second = std::ranges::count(profile.functions_on(sample.path), function) != 0;
        return !known->second;
    });
    return samples;
}

// The part of the run in which the late rank gains most time in the function over the waiter, and how much.
std::pair<Range, double> most_uneven_phase(const Evidence& evidence, const Delay& delay, FunctionId function) {
    std::vector<Sample> samples = samples_under(evidence, *delay.waiter, function);
    for (Sample& sample : samples) sample.weight = -sample.weight;
    std::ranges::copy(samples_under(evidence, *delay.late, function), std::back_inserter(samples));
    std::ranges::stable_sort(samples, {}, &Sample::time);
    std::pair<Range, double> most;
    std::pair<Nanoseconds, double> since;
    for (const Sample& sample : samples) {
        if (since.second <= 0) since = {sample.time - Nanoseconds(std::abs(sample.weight)), 0};
        since.second += seconds(Nanoseconds(sample.weight));
        if (since.second > most.second) most = {{since.first, sample.time}, since.second};
    }
    return most;
}

// Time in the queue for a CPU is no load.
double mean_computing(const Evidence& evidence, const std::map<const Process*, double>& weights) {
    double sum = 0;
    for (const auto& [process, weight] : weights)
        if (const RankTime* rank = rank_time_of(evidence.query.analysis.overview, *process))
            sum += weight * seconds(rank->useful());
    return sum / sum_of(weights);
}

// Whether the late ranks compute more in all than those that wait, by enough to explain that much of one's waiting.
bool do_late_ones_compute_more(const Evidence& evidence, const Delay& delay, double waited) {
    return 2 * (mean_computing(evidence, delay.causes) - mean_computing(evidence, delay.waiters)) > waited;
}

// A rank that shares its CPU is waited for longer than it computes.
double share_on_cpu(const Evidence& evidence, const Process& process) {
    const auto thread = process.threads.find(rank_time_of(evidence.query.analysis.overview, process)->thread);
    if (thread == process.threads.end()) return 1;
    const model::Thread& own = thread->second;
    const double on_cpu = seconds(own.facts.cpu_ns.value_or(0) - own.cpu_before_mpi);
    return on_cpu > 0 ? on_cpu / (on_cpu + std::max(seconds(own.facts.queued_ns - own.queued_before_mpi), 0.0)) : 1;
}

// The call under the late rank's function that explains most of the waiting, if there is one.
const BlockingCall* blocking_behind(const Evidence& evidence, const Delay& delay) {
    const Wait& wait = *delay.longest;
    if (!wait.is_sampled || !wait.function || wait.on_gpu != nullptr) return nullptr;
    const Profile& profile = evidence.query.analysis.profile();
    const Process& late = *delay.late;
    Nanoseconds all = 0;
    std::pair<Nanoseconds, const BlockingCall*> longest{0, nullptr};
    for (const BlockingCall& call : late.metrics<schema::BlockingCall>()) {
        if (!call.is_leading || !is_in_span(late, call) || call.kind == "file" ||
            std::ranges::count(profile.functions_on(profile.path_of(call)), *wait.function) == 0)
            continue;
        const Nanoseconds time = uncovered_time(late, call);
        all += time;
        if (time > longest.first) longest = {time, &call};
    }
    const double waited = most_of(delay.waiters) * delay.causes.at(&late) / delay.time;
    return 2 * seconds(all) > waited ? longest.second : nullptr;
}

void find_nature(const Evidence& evidence, Delay& delay) {
    delay.late = key_of_most(delay.causes);
    std::map<const Process*, double> others = delay.waiters;
    if (others.size() > 1) others.erase(delay.late);
    delay.waiter = key_of_most(others);
    delay.blocking = blocking_behind(evidence, delay);
    delay.nature = Nature::blocked;
    if (delay.blocking != nullptr) return;
    delay.nature = Nature::uneven;
    const Wait& wait = *delay.longest;
    const double waited = delay.waiters.at(delay.waiter) * share_on_cpu(evidence, *delay.late);
    if (wait.is_sampled && wait.on_gpu == nullptr) {
        const FunctionId function = wait.function.value_or(0);
        const double late = time_in(evidence, *delay.late, function);
        const auto never_runs_it = [&](const auto& waiter) {
            return waiter.first == delay.late || !evidence.query.analysis.profile().keeps(*waiter.first) ||
                   time_in(evidence, *waiter.first, function) < 0.02 * late;
        };
        if (delay.causes.at(delay.late) > 0.9 * delay.time && std::ranges::all_of(delay.waiters, never_runs_it))
            delay.nature = Nature::serial;
        // The waiter may have more of other work, or more of this at another time, so that their sums are equal.
        if (delay.nature == Nature::serial || 2 * (late - time_in(evidence, *delay.waiter, function)) > waited) return;
        if (const auto [phase, more] = most_uneven_phase(evidence, delay, function); more > 0.7 * waited) {
            delay.phase = phase;
            return;
        }
    }
    if (!do_late_ones_compute_more(evidence, delay, waited)) delay.nature = Nature::in_turn;
}

// A rank with too many cells is late in every function that goes through them, and that is one imbalance.
bool has_same_cause(const Delay& greater, const Delay& lesser) {
    const bool is_of_load = greater.nature == Nature::uneven || greater.nature == Nature::serial;
    return is_of_load &&
           (lesser.nature == greater.nature || (lesser.nature == Nature::uneven && 4 * lesser.time < greater.time)) &&
           greater.phase.is_all() && lesser.phase.is_all() && greater.longest->on_gpu == lesser.longest->on_gpu &&
           std::ranges::count(notable(greater.causes), int{lesser.late->rank.value_or(0)}) != 0;
}

void merge(Delay& greater, const Delay& lesser) {
    const auto add = [](auto& sums, const auto& more) {
        for (const auto& [key, time] : more) sums[key] += time;
    };
    if (!greater.second && lesser.longest->is_sampled && 3 * lesser.time > greater.time)
        greater.second = lesser.longest->function;
    greater.lesser_ones++;
    greater.time += lesser.time;
    greater.is_estimated |= lesser.is_estimated;
    add(greater.waiters, lesser.waiters);
    add(greater.causes, lesser.causes);
    add(greater.calls, lesser.calls);
    add(greater.kinds, lesser.kinds);
}

// A healthy run has some waiting, most of all of the kind that goes both ways.
bool is_notable(const Evidence& evidence, const Delay& delay) {
    const double saving = delay.time / evidence.at_once;
    switch (delay.nature) {
        case Nature::uneven: return evidence.stands_out(saving);
        case Nature::in_turn: return evidence.stands_out(saving / 1.5);
        default: return evidence.matters(saving);
    }
}

}  // namespace

std::vector<int> notable(const std::map<const Process*, double>& times) {
    std::vector<int> ranks;
    for (const auto& [process, time] : notable_ones(times)) ranks.push_back(process->rank.value_or(0));
    return ranks;
}

double time_in(const Evidence& evidence, const Process& process, FunctionId function, Range range) {
    if (!range.is_all()) return times_of_functions(evidence, process, range)[function];
    const auto [known, is_new] = evidence.function_times.try_emplace(&process);
    if (is_new) known->second = times_of_functions(evidence, process, range);
    return known->second[function];
}

const Delays& delays_of(const Evidence& evidence) {
    if (evidence.delays) return *evidence.delays;
    Delays delays;
    std::vector<Delay> all = delays_by_function(evidence, delays.pickling);
    const auto is_minor = [&](const Delay& delay) { return !evidence.matters(10 * delay.time / evidence.at_once); };
    const std::span major(all.begin(), std::ranges::find_if(all, is_minor));
    const auto merges = [&](const Delay& delay) {
        const auto same =
            std::ranges::find_if(delays.notable, [&](const Delay& each) { return has_same_cause(each, delay); });
        if (same != delays.notable.end()) merge(*same, delay);
        return same != delays.notable.end();
    };
    double sum = 0;
    for (const Delay& delay : major) sum += delay.time;
    for (Delay& delay : evidence.matters(sum / evidence.at_once) ? major : std::span<Delay>()) {
        find_nature(evidence, delay);
        if (!merges(delay)) delays.notable.push_back(std::move(delay));
    }
    std::erase_if(delays.notable, [&](const Delay& delay) { return !is_notable(evidence, delay); });
    // A flat profile has most of an imbalance in functions that have too few samples to tell their nature. They make no
    // finding, since a healthy run has them too, but they add to one.
    for (Delay& delay : std::span(all).subspan(major.size())) {
        delay.late = key_of_most(delay.causes);
        if (do_late_ones_compute_more(evidence, delay, most_of(delay.waiters))) merges(delay);
    }
    return *(evidence.delays = std::make_shared<Delays>(std::move(delays)));
}

}  // namespace parscope::analysis::rules
