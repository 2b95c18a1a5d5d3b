#include "analysis/system/allocation.hpp"

#include <fmt/core.h>

#include <sstream>

#include "analysis/system/settings.hpp"

namespace parscope::analysis {
namespace {

std::string clock_time(int64_t minutes) { return fmt::format("{}:{:02}", minutes / 60, minutes % 60); }

std::string slurms_tasks(const Layout& layout) {
    if (layout.nodes == 1) return fmt::format("{}--ntasks={}", layout.tasks > 1 ? "--nodes=1 " : "", layout.tasks);
    return fmt::format(
        "--nodes={} --ntasks-per-node={}{}", layout.nodes, layout.tasks_a_node,
        layout.tasks == layout.nodes * layout.tasks_a_node ? "" : fmt::format(" --ntasks={}", layout.tasks));
}

}  // namespace

std::optional<int> summed_cpus(const std::string& list) {
    constexpr int64_t max_cpus = 1 << 30;
    std::istringstream parts(list);
    int64_t sum = 0;
    for (std::string part; std::getline(parts, part, ',');) {
        const size_t times = part.find("(x");
        const auto number = [&](size_t at) { return std::clamp<int64_t>(strtoll(&part[at], nullptr, 10), 0, 1 << 20); };
        sum += number(0) * (times == std::string::npos ? 1 : number(times + 2));
    }
    return sum > 0 && sum < max_cpus ? std::optional(static_cast<int>(sum)) : std::nullopt;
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

Allocation allocation_of(const Run& run) {
    constexpr double mebibyte = 1 << 20;
    std::map<std::string, std::string> variables = schedulers_variables(run);
    const auto number = [&](const char* name) {
        const double value = strtod(variables[name].c_str(), nullptr);
        return value > 0 && value < 1e11 ? std::optional(value) : std::nullopt;
    };
    const auto count = [&](const char* name, double times = 1) {
        const double product = number(name).value_or(0) * times;
        return product >= 1 && product < 1e9 ? std::optional(static_cast<int>(product)) : std::nullopt;
    };
    Allocation given{.nodes = std::max(static_cast<int>(run.nodes.size()), 1)};
    const auto is_of = [&](Scheduler scheduler, const char* job, const char* nodes) {
        if (variables[job].empty()) return false;
        given.scheduler = scheduler;
        given.job = variables[job];
        given.nodes = std::max(given.nodes, count(nodes).value_or(0));
        return true;
    };
    const TimeLimit* const time_limit = scheduler_limit(run);
    const auto limit = time_limit != nullptr ? std::optional(seconds(end_of_limit(*time_limit))) : std::nullopt;
    // Flux may run inside another's job, and then that is the one to ask for.
    if (is_of(Scheduler::slurm, "SLURM_JOB_ID", "SLURM_JOB_NUM_NODES")) {
        given.cpus = summed_cpus(variables["SLURM_JOB_CPUS_PER_NODE"]);
        if (!given.cpus) given.cpus = count("SLURM_CPUS_ON_NODE", given.nodes);
        if (!given.cpus) given.cpus = count("SLURM_CPUS_PER_TASK", number("SLURM_NTASKS").value_or(1));
        if (!given.cpus) given.cpus = count("SLURM_NTASKS");
        given.gpus = count("SLURM_GPUS_ON_NODE", given.nodes);
        given.has_memory_per_cpu = number("SLURM_MEM_PER_CPU") && !number("SLURM_MEM_PER_NODE");
        if (const auto each = number("SLURM_MEM_PER_NODE")) given.node_bytes = *each * mebibyte;
        if (given.has_memory_per_cpu && given.cpus)
            given.node_bytes = *number("SLURM_MEM_PER_CPU") * mebibyte * *given.cpus / given.nodes;
        if (const auto start = number("SLURM_JOB_START_TIME"))
            given.seconds_before = std::max(seconds(run.job.started_ns) - *start, 0.0);
    } else if (is_of(number("PBS_NP") ? Scheduler::torque : Scheduler::pbs, "PBS_JOBID", "PBS_NUM_NODES")) {
        // NCPUS is of one chunk, of which a node may have several.
        const bool is_one_chunk =
            given.nodes == 1 && (!run.has_mpi || (!run.worlds.empty() && run.worlds[0].size == 1));
        given.cpus = count(given.scheduler == Scheduler::pbs && is_one_chunk ? "NCPUS" : "PBS_NP");
        if (const auto length = number("PBS_WALLTIME"); length && limit)
            given.seconds_before = std::max(*length - *limit, 0.0);
    } else if (is_of(Scheduler::lsf, "LSB_JOBID", "")) {
        given.cpus = count("LSB_DJOB_NUMPROC");
    } else {
        is_of(Scheduler::flux, "FLUX_JOB_ID", "FLUX_JOB_NNODES");
    }
    if (limit) given.time_limit = given.seconds_before + *limit;
    return given;
}

bool is_under_slurm(const Run& run) { return allocation_of(run).scheduler == Scheduler::slurm; }

std::string cores_option(const Allocation& allocation, const Layout& layout) {
    switch (allocation.scheduler) {
        case Scheduler::slurm:
            return fmt::format("{} --cpus-per-task={}{}", slurms_tasks(layout), layout.threads_a_task,
                               layout.has_hardware_threads ? " --threads-per-core=1" : "");
        case Scheduler::pbs:
            return fmt::format("-l select={}:ncpus={}:mpiprocs={}:ompthreads={}", layout.nodes, layout.cores_a_node(),
                               layout.tasks_a_node, layout.threads_a_task);
        case Scheduler::torque: return fmt::format("-l nodes={}:ppn={}", layout.nodes, layout.cores_a_node());
        case Scheduler::lsf:
            return fmt::format("-n {} -R 'span[ptile={}]'", layout.nodes * layout.cores_a_node(),
                               layout.cores_a_node());
        case Scheduler::flux:
            return fmt::format("--nodes={} --nslots={} --cores-per-slot={}", layout.nodes, layout.tasks,
                               layout.threads_a_task);
        default: return {};
    }
}

// A node's memory depends on how many tasks it has. Only what one node held is enough however they are spread.
std::string memory_option(const Allocation& allocation, const Layout& layout, int64_t mebibytes_a_node) {
    const std::string cores = cores_option(allocation, layout);
    const int64_t of_job = mebibytes_a_node * layout.nodes;
    switch (allocation.scheduler) {
        case Scheduler::slurm:
            if (allocation.has_memory_per_cpu)
                return fmt::format("{} --mem-per-cpu={}M", cores, (mebibytes_a_node - 1) / layout.cores_a_node() + 1);
            return (layout.nodes > 1 ? cores + ' ' : "") + (mebibytes_a_node % 1024 == 0
                                                                ? fmt::format("--mem={}G", mebibytes_a_node / 1024)
                                                                : fmt::format("--mem={}M", mebibytes_a_node));
        case Scheduler::pbs: return fmt::format("{}:mem={}mb", cores, mebibytes_a_node);
        case Scheduler::torque: return fmt::format("{} -l mem={}mb", cores, of_job);
        case Scheduler::lsf:
            return fmt::format("{} -R 'rusage[mem={}MB/host]' -M {}MB", cores, mebibytes_a_node, of_job);
        default: return {};
    }
}

std::string time_option(const Allocation& allocation, int64_t minutes) {
    switch (allocation.scheduler) {
        case Scheduler::slurm: return fmt::format("--time={}:00", clock_time(minutes));
        case Scheduler::pbs:
        case Scheduler::torque: return fmt::format("-l walltime={}:00", clock_time(minutes));
        case Scheduler::lsf: return "-W " + clock_time(minutes);
        case Scheduler::flux: return fmt::format("--time-limit={}m", minutes);
        default: return {};
    }
}

// PBS and Flux have GPUs among their options for cores, by names that differ from centre to centre.
std::string gpus_option(const Allocation& allocation, int gpus_a_node) {
    if (gpus_a_node == 0) return {};
    switch (allocation.scheduler) {
        case Scheduler::slurm: return fmt::format("--gpus-per-node={}", gpus_a_node);
        case Scheduler::lsf: return fmt::format("-gpu num={}/host", gpus_a_node);
        default: return {};
    }
}

}  // namespace parscope::analysis
