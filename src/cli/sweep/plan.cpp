#include "cli/sweep/plan.hpp"

#include <fmt/format.h>
#include <sched.h>

#include <fstream>
#include <sstream>
#include <thread>

#include "analysis/system/allocation.hpp"
#include "analysis/table/format.hpp"
#include "cli/options.hpp"
#include "error/error.hpp"
#include "record/launch/environment.hpp"
#include "store/format/secrets.hpp"

namespace parscope::cli {
namespace {

constexpr size_t max_trials = 1000;

using Counts = std::vector<std::optional<int>>;

// 0 outside a job.
int allocated_cores() {
    int64_t cores = analysis::summed_cpus(launch::value_of("SLURM_JOB_CPUS_PER_NODE")).value_or(0);
    for (const char* variable : {"PBS_NP", "LSB_DJOB_NUMPROC", "NSLOTS"})
        if (cores <= 0) cores = strtol(launch::value_of(variable).c_str(), nullptr, 10);
    if (cores > 0) return static_cast<int>(std::min<int64_t>(cores, INT32_MAX));
    // PBS Pro lists a node once for each of its ranks, and NCPUS is the cores of this one.
    std::ifstream file(launch::value_of("PBS_NODEFILE"));
    const Words slots{std::istream_iterator<std::string>(file), {}};
    const auto nodes = std::ssize(std::set(slots.begin(), slots.end()));
    return static_cast<int>(
        std::max(std::ssize(slots), nodes * strtol(launch::value_of("NCPUS").c_str(), nullptr, 10)));
}

int cores_here() {
    cpu_set_t cpus;
    return sched_getaffinity(0, sizeof cpus, &cpus) == 0 ? CPU_COUNT(&cpus)
                                                         : static_cast<int>(std::thread::hardware_concurrency());
}

// ${NAME} is the shell's.
Words filled_in(Words command, const std::string& name, const std::string& value) {
    const std::string place = '{' + name + '}';
    for (std::string& word : command)
        for (size_t at = 0; (at = word.find(place, at)) != std::string::npos;)
            if (at > 0 && word[at - 1] == '$') {
                at++;
            } else {
                word.replace(at, place.size(), value);
                at += value.size();
            }
    return command;
}

bool has_place(const Words& command, const std::string& name) { return filled_in(command, name, "") != command; }

// A place that is given no numbers gets the powers of two, and all the cores.
Counts counts_of(const std::string& name, const std::optional<std::string>& given, const Words& command, int cores) {
    constexpr uint64_t max_count = 1U << 24;
    std::set<int> counts;
    for (const std::string& item : list_in(given.value_or("")))
        counts.insert(static_cast<int>(whole_number("--" + name, item, 1, name == "ranks" ? max_count : 4096)));
    if (given && counts.empty()) throw Error(fmt::format("--{} takes numbers, such as 1,2,4", name));
    if (!given && !has_place(command, name)) return {std::nullopt};
    for (int64_t count = 1; !given && count < 2 * int64_t{cores}; count *= 2)
        counts.insert(static_cast<int>(std::min<int64_t>(count, cores)));
    return {counts.begin(), counts.end()};
}

// Each variable with its values, in which `\,` is a comma.
std::vector<std::pair<std::string, Words>> variables_in(const Words& settings) {
    std::vector<std::pair<std::string, Words>> variables;
    for (const std::string& setting : settings) {
        const std::string name = setting.substr(0, setting.find('='));
        const auto is_in_name = [](unsigned char letter) { return isalnum(letter) != 0 || letter == '_'; };
        if (name == setting || name.empty() || isdigit(static_cast<unsigned char>(name[0])) != 0 ||
            !std::ranges::all_of(name, is_in_name))
            throw Error(fmt::format(
                "--set takes a variable and its values, such as OMP_PROC_BIND=close,spread, not '{}'", setting));
        if (name == "ranks" || name == "threads")
            throw Error(fmt::format("--set cannot set {0}", name), fmt::format("Use --{}.", name));
        auto known = std::ranges::find_if(variables, [&](const auto& variable) { return variable.first == name; });
        Words& values = (known != variables.end() ? *known : variables.emplace_back(name, Words())).second;
        std::string value;
        for (const char letter : setting.substr(name.size() + 1) + ',')
            if (letter != ',') {
                value += letter;
            } else if (value.ends_with('\\')) {
                value.back() = ',';
            } else {
                if (std::ranges::count(values, value) == 0) values.push_back(value);
                value.clear();
            }
    }
    return variables;
}

std::vector<Variables> combinations_of(const Words& settings) {
    std::vector<Variables> all = {{}};
    for (const auto& [name, values] : variables_in(settings)) {
        if (all.size() * values.size() > max_trials)
            throw Error(fmt::format("a sweep has at most {} trials", max_trials));
        for (const Variables& earlier : std::exchange(all, {}))
            for (const std::string& value : values) all.emplace_back(earlier).emplace_back(name, value);
    }
    return all;
}

std::string as_assignments(const Variables& variables) {
    Words words;
    for (const auto& [name, value] : variables) {
        const std::string masked = format::masked_command({fmt::format("{}={}", name, value)}).front();
        words.push_back(name + '=' + (value.empty() ? "" : table::shell_word(masked.substr(name.size() + 1))));
    }
    return fmt::format("{}", fmt::join(words, " "));
}

// A secret is known by its variable's name, which is lost where its value is filled in.
std::string line_to_type(Words command, const Variables& variables) {
    Variables set;
    std::string unset;
    for (const auto& [name, value] : variables) {
        command = filled_in(command, name, format::is_secret_name(name) ? "***" : value);
        if (value.empty())
            unset += "-u " + name + ' ';
        else
            set.emplace_back(name, value);
    }
    return (unset.empty() ? "" : "env " + unset) + as_assignments(set) + (set.empty() ? "" : " ") +
           table::shell_line(format::masked_command(command));
}

// Such as "r4-t2-bal=1". Settings that do not fit into a name are told apart by a hash.
std::string folder_name(const compare::Trial& trial, Variables variables) {
    constexpr size_t longest = 60;
    Words parts;
    if (trial.ranks) parts.push_back(fmt::format("r{}", *trial.ranks));
    if (trial.threads) parts.push_back(fmt::format("t{}", *trial.threads));
    std::ranges::sort(variables);
    for (const auto& variable : variables) {
        const std::string whole = variable.first + '=' + variable.second;
        std::string part = as_assignments({variable}).substr(0, longest / variables.size());
        for (char& letter : part)
            if (isalnum(static_cast<unsigned char>(letter)) == 0 && letter != '=' && letter != '.') letter = '_';
        parts.push_back(part == whole
                            ? part
                            : fmt::format("{}_{:08x}", part, static_cast<uint32_t>(std::hash<std::string>()(whole))));
    }
    return fmt::format("{}", fmt::join(parts, "-"));
}

void add_trial(SweepPlan& plan, Words command, compare::Trial trial, Variables variables) {
    trial.settings = as_assignments(variables);
    trial.name = folder_name(trial, variables);
    trial.fits = !plan.is_allocated || trial.planned_cores() <= plan.cores;
    if (trial.ranks) command = filled_in(command, "ranks", std::to_string(*trial.ranks));
    if (trial.threads) {
        command = filled_in(command, "threads", std::to_string(*trial.threads));
        variables.insert(variables.begin(), {"OMP_NUM_THREADS", std::to_string(*trial.threads)});
    }
    trial.line = line_to_type(command, variables);
    for (const auto& [name, value] : variables) command = filled_in(command, name, value);
    plan.sweep.trials.push_back(std::move(trial));
    plan.launches.push_back({std::move(command), std::move(variables)});
}

}  // namespace

SweepPlan plan_of(const Words& command, const std::optional<std::string>& ranks,
                  const std::optional<std::string>& threads, const Words& settings) {
    if (ranks && !has_place(command, "ranks"))
        throw Error("--ranks needs {ranks} in the command", "For example: -- mpirun -np {ranks} ./app");
    SweepPlan plan{.sweep = {.command = table::shell_line(format::masked_command(command))},
                   .cores = allocated_cores()};
    plan.is_allocated = plan.cores > 0;
    if (!plan.is_allocated) plan.cores = cores_here();
    std::vector<compare::Trial> sizes;
    for (const std::optional<int> rank_count : counts_of("ranks", ranks, command, plan.cores))
        for (const std::optional<int> thread_count : counts_of("threads", threads, command, plan.cores)) {
            const int64_t cores = int64_t{rank_count.value_or(1)} * thread_count.value_or(1);
            const bool is_unasked = (!ranks && rank_count > 1) || (!threads && thread_count > 1);
            if (cores > INT32_MAX) throw Error("no machine has that many cores");
            if (cores <= plan.cores || !is_unasked) sizes.push_back({.ranks = rank_count, .threads = thread_count});
        }
    std::ranges::stable_sort(sizes, {}, &compare::Trial::planned_cores);
    const std::vector<Variables> combinations = combinations_of(settings);
    if (!sizes.front().ranks && !sizes.front().threads && settings.empty())
        throw Error("there is nothing to vary", "Give --ranks, --threads or --set.");
    if (sizes.front().threads && std::ranges::any_of(combinations.front(), [](const auto& variable) {
            return variable.first == "OMP_NUM_THREADS";
        }))
        throw Error("--threads sets OMP_NUM_THREADS, so --set cannot");
    if (sizes.size() * combinations.size() > max_trials)
        throw Error(fmt::format("a sweep has at most {} trials", max_trials));
    for (const compare::Trial& size : sizes)
        for (const Variables& variables : combinations) add_trial(plan, command, size, variables);
    return plan;
}

std::string format_plan(const SweepPlan& plan, size_t max_runs) {
    const compare::Sweep& sweep = plan.sweep;
    std::string text = fmt::format("Plan: {}{}, {} {}.\n", table::counted(std::ssize(sweep.trials), "trial"),
                                   sweep.seconds ? fmt::format(" of up to {:g} s", *sweep.seconds) : "",
                                   plan.is_allocated ? "in this job's" : "outside any job; this machine has",
                                   table::counted(plan.cores, "core"));
    if (max_runs > 1) text += fmt::format("Those that are too close to tell are run up to {} times.\n", max_runs);
    for (const compare::Trial& trial : sweep.trials)
        text += fmt::format("  {}{}\n", table::printable(trial.line),
                            !trial.runs.empty() ? "  (done)"
                            : !trial.fits       ? fmt::format("  (skipped: it needs {} cores)", trial.planned_cores())
                            : trial.planned_cores() > plan.cores ? "  (more cores than this machine has)"
                                                                 : "");
    return text;
}

}  // namespace parscope::cli
