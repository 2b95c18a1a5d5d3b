// Rules about where ranks and threads run.
#include <fmt/core.h>

#include "analysis/code/names.hpp"
#include "analysis/system/allocation.hpp"
#include "analysis/system/cpu_sharing.hpp"
#include "analysis/system/settings.hpp"

namespace parscope::analysis::rules {
namespace {

using table::counted;
using table::format_duration;

bool shares_needlessly(const Crowd& crowd) {
    return crowd.is_too_many() && crowd.idle_cores != 0 && crowd.has_one_thread_a_rank();
}

size_t cpus_if_spread(const Crowd& crowd) {
    return std::min(crowd.threads.size(), crowd.cpus.size() + crowd.idle_cores);
}

std::string with_option(const char* advice, const std::string& option) {
    return fmt::format("{}{}{}.", advice, option.empty() ? "" : ": ", option);
}

std::string advice_to_bind(const Evidence& evidence, const Process& process, const char* advice) {
    const std::string given = option_in_command(
        evidence.run, {"--cpu-set", "--cpu-list", "--cpu-bind", "--bind-to", "--map-by", "--rankfile"});
    const std::string option = launcher_of(evidence.run, process).binds_to_cores;
    if (given.empty() || given.ends_with("none") || option.ends_with(given)) return with_option(advice, option);
    return fmt::format("{} sets that affinity. {}", given, with_option("Remove it, or bind each to a core", option));
}

// The threads are kept off cores that are idle, by OpenMP or else by the launcher.
std::string advice_to_spread(const Evidence& evidence, const Crowd& crowd, size_t threads_a_rank) {
    const Process& process = crowd.process();
    if (const auto binding = setting_of(evidence.run, process, "OMP_PROC_BIND");
        binding && table::starts_with_any(binding->value, {"master", "primary", "MASTER", "PRIMARY"}))
        return binding->words + " keeps them on one core: unset it, or set OMP_PROC_BIND=spread.";
    for (const char* variable : {"GOMP_CPU_AFFINITY", "KMP_AFFINITY", "OMP_PLACES"})
        if (const auto places = setting_of(evidence.run, process, variable);
            places && places->value.find_first_of("0123456789") != std::string::npos)
            return places->words + " sets that affinity: unset it.";
    const std::string option =
        fmt::format(fmt::runtime(launcher_of(evidence.run, process).cores_a_rank), threads_a_rank);
    return with_option(evidence.run.has_mpi ? "The ranks are bound to too few cores. Give each thread a core"
                                            : "Give each thread a core",
                       option);
}

const char* threads_variable_of(const std::string& module) {
    if (module.find("openblas") != std::string::npos) return "OPENBLAS_NUM_THREADS";
    if (module.starts_with("libmkl")) return "MKL_NUM_THREADS";
    if (module.starts_with("libblis")) return "BLIS_NUM_THREADS";
    return is_openmp_runtime(module) ? "OMP_NUM_THREADS" : nullptr;
}

// The variable that says how many threads there are, by the library whose code a thread other than the first began in.
// That is read from a sample's stack, since its path lacks the frames of a library that only spins.
const char* variable_for_threads(const Evidence& evidence, const Crowd& crowd) {
    const model::Code& code = evidence.run.code;
    for (const auto& [process, thread] : crowd.threads) {
        const std::vector<Sample> samples = evidence.query.analysis.profile().of(*process, thread);
        if (thread == 0 || samples.empty()) continue;
        const char* outermost = nullptr;
        for (StackId stack = samples[samples.size() / 2].stack; stack != 0; stack = code.stacks[stack].parent)
            if (const char* own =
                    threads_variable_of(code.module_name(code.locations[code.stacks[stack].location].binary)))
                outermost = own;
        if (outermost != nullptr) return outermost;
    }
    return nullptr;
}

std::string advice_to_start_fewer(const Evidence& evidence, const Crowd& crowd, size_t fitting) {
    const char* const variable = variable_for_threads(evidence, crowd);
    // Each BLAS goes by OpenMP's variable if it lacks its own.
    for (const char* name : {variable, "OMP_NUM_THREADS"})
        if (const auto setting = name != nullptr ? setting_of(evidence.run, crowd.process(), name) : std::nullopt;
            setting && std::strtoull(setting->value.c_str(), nullptr, 10) > fitting)
            return fmt::format("{} starts too many threads: set {}={}.", setting->words, name, fitting);
    if (variable != nullptr && !setting_of(evidence.run, crowd.process(), variable))
        return fmt::format("Set {}={}: without it there is a thread for every CPU.", variable, fitting);
    return fmt::format("Start {}{}, or ask for more cores.", counted(static_cast<int64_t>(fitting), "thread"),
                       evidence.chosen_at_once > 1 ? " in each process" : "");
}

std::map<FunctionId, double> profile_of(const Evidence& evidence, const std::vector<RankTime>& ranks) {
    const Profile& profile = evidence.query.analysis.profile();
    std::map<FunctionId, double> mean;
    for (const RankTime& rank : ranks)
        for (const Sample& sample : profile.of(*rank.process, rank.thread))
            if (!sample.in_call)
                mean[profile.paths[sample.path].place.function] +=
                    seconds(Nanoseconds(sample.weight)) / static_cast<double>(ranks.size());
    return mean;
}

}  // namespace

Findings too_many_threads(const Evidence& evidence) {
    for (const Crowd& crowd : crowds_of(evidence)) {
        if (!crowd.is_too_many() || shares_needlessly(crowd) || !evidence.matters(crowd.queued)) continue;
        const bool is_ranks = crowd.has_one_thread_a_rank() && evidence.run.has_mpi;
        const size_t ranks = std::set(crowd.ranks.begin(), crowd.ranks.end()).size();
        const bool can_spread = cpus_if_spread(crowd) == crowd.threads.size();
        const std::string advice =
            is_ranks     ? fmt::format("Run {} there, or ask for more cores.", counted(std::ssize(crowd.cpus), "rank"))
            : can_spread ? advice_to_spread(evidence, crowd, crowd.threads.size() / ranks)
                         : advice_to_start_fewer(evidence, crowd, std::max<size_t>(crowd.cpus.size() / ranks, 1));
        // Threads that sleep while they wait lose little by sharing. Then only more cores would help.
        const double saving = saving_on(evidence, crowd, can_spread ? crowd.threads.size() : crowd.cpus.size());
        return {{fmt::format("Oversubscription: more {} than cores", is_ranks ? "ranks" : "threads"),
                 fmt::format("On {}, {} of {} shared {} ({}), and waited up to {} for a CPU.", crowd.segment->node.name,
                             counted(std::ssize(crowd.ranks), "busy thread"), format_owners(evidence, crowd),
                             counted(std::ssize(crowd.cpus), "CPU"), crowd.cpu_list, format_duration(crowd.queued)),
                 advice, evidence.matters(saving) ? std::optional(saving) : std::nullopt, false, crowd.queued}};
    }
    return {};
}

Findings shared_core(const Evidence& evidence) {
    const auto advice = [&](const Crowd& crowd) {
        return advice_to_bind(evidence, crowd.process(), "Bind each rank to a core of its own");
    };
    std::map<std::pair<const model::Segment*, uint32_t>, std::vector<int>> on_core;
    for (const Crowd& crowd : crowds_of(evidence)) {
        if (shares_needlessly(crowd) && evidence.matters(crowd.queued) && evidence.run.has_mpi)
            return {{fmt::format("{} share {} while others are idle", capitalised(format_ranks(crowd.ranks)),
                                 crowd.cpus.size() == 1 ? "one core" : "cores"),
                     fmt::format("On {} they are bound to CPU {}, and waited up to {} for it.",
                                 crowd.segment->node.name, crowd.cpu_list, format_duration(crowd.queued)),
                     advice(crowd), std::max(crowd.queued, saving_on(evidence, crowd, cpus_if_spread(crowd)))}};
        const std::vector<uint32_t>& cores = crowd.segment->node.cores;
        if (crowd.idle_cores != 0 &&
            std::ranges::all_of(crowd.cpus, [&](int cpu) { return cores[cpu] == cores[*crowd.cpus.begin()]; })) {
            std::vector<int>& ranks = on_core[{crowd.segment, cores[*crowd.cpus.begin()]}];
            ranks.insert(ranks.end(), crowd.ranks.begin(), crowd.ranks.end());
        }
    }
    // Two hardware threads of one core never queue, so the loss is not measured.
    for (const auto& [core, ranks] : on_core) {
        const auto hardware_threads = std::ranges::count(core.first->node.cores, core.second);
        if (std::set(ranks.begin(), ranks.end()).size() > 1 && hardware_threads > 1 && evidence.run.has_mpi)
            return {{fmt::format("{} share one core while others are idle", capitalised(format_ranks(ranks))),
                     fmt::format("On {} they are bound to the hardware threads of the core of CPU {}.",
                                 core.first->node.name, core.second),
                     advice(crowds_of(evidence).front())}};
    }
    return {};
}

// Being unbound does no harm that can be shown, until the scheduler puts two ranks together.
Findings unbound_ranks(const Evidence& evidence) {
    for (const Crowd& crowd : crowds_of(evidence)) {
        if (!evidence.run.has_mpi || std::set(crowd.ranks.begin(), crowd.ranks.end()).size() < 2 ||
            crowd.ranks.size() > crowd.cpus.size() || !evidence.stands_out(crowd.queued) ||
            crowd.foreign_load >= notable_foreign_load)
            continue;
        return {
            {"No CPU affinity: the ranks are not bound to cores",
             fmt::format("On {}, {} may all run on CPUs {}, and waited up to {} for a CPU, though there are enough.",
                         crowd.segment->node.name, format_ranks(crowd.ranks), crowd.cpu_list,
                         format_duration(crowd.queued)),
             advice_to_bind(evidence, crowd.process(), "Bind each to a core"), crowd.queued}};
    }
    return {};
}

// More work shows in some ranks or some functions. A slow machine shows in all.
Findings slow_node(const Evidence& evidence) {
    constexpr double notably_slower = 1.1;
    if (evidence.run.nodes.size() < 2 || evidence.ranks.empty() || !evidence.run.has_mpi) return {};
    if (!evidence.run.coverage.has_nodes || !evidence.run.coverage.has_samples) return {};
    const model::Segment& node = *std::ranges::max(evidence.ranks, {}, &RankTime::computing).process->segment;
    std::vector<RankTime> own;
    std::vector<RankTime> others;
    for (const RankTime& rank : evidence.ranks)
        (rank.process->segment->node_number == node.node_number ? own : others).push_back(rank);
    if (others.empty() || (own.size() < 2 && others.size() < 2)) return {};
    const double fastest = seconds(std::ranges::min(own, {}, &RankTime::computing).computing());
    const double slowest_other = seconds(std::ranges::max(others, {}, &RankTime::computing).computing());
    if (fastest < notably_slower * slowest_other || !evidence.matters(fastest - slowest_other)) return {};
    const Profile& profile = evidence.query.analysis.profile();
    std::erase_if(others, [&](const RankTime& rank) { return !profile.keeps(*rank.process); });
    std::map<FunctionId, double> here = profile_of(evidence, own);
    for (const auto& [function, time] : profile_of(evidence, others))
        if (time > 0.1 * slowest_other && here[function] < notably_slower * time) return {};
    return {{fmt::format("Node {} may be a straggler", node.node.name),
             fmt::format("Each of its ranks computed for at least {}, no other rank for more than {}, and every hot "
                         "function was slower there.",
                         format_duration(fastest), format_duration(slowest_other)),
             fmt::format("Unless its ranks have more work, run without that node{} and tell the administrators.",
                         is_under_slurm(evidence.run) ? " (sbatch --exclude=" + node.node.name + ')' : ""),
             fastest - slowest_other}};
}

const DeclaredRule too_many_threads_rule({"too_many_threads", too_many_threads, "threads", "the threads", 60,
                                          symptoms_of_queueing});
const DeclaredRule shared_core_rule({"shared_core", shared_core, "threads", "the threads", 70, symptoms_of_queueing});
const DeclaredRule unbound_ranks_rule({"unbound_ranks", unbound_ranks, "threads", "the threads", 80,
                                       symptoms_of_queueing});
const DeclaredRule slow_node_rule({"slow_node", slow_node, "cpus", "the CPUs", 90, "uneven_load"});

}  // namespace parscope::analysis::rules
