// Rules about GPUs.
#include "analysis/rules.hpp"

#include <fmt/core.h>

#include <cmath>

#include "analysis/code/names.hpp"
#include "analysis/gpu/devices.hpp"
#include "analysis/gpu/sites.hpp"
#include "analysis/mpi/waiting/late_gpus.hpp"

namespace parscope::analysis::rules {
namespace {

using table::format_duration;

double mean_time(const auto& work) { return seconds(work.time) / std::max(static_cast<double>(work.calls), 1.0); }

// Some kernels or transfers, over all ranks.
struct GpuWork {
    double calls = 0;
    double time = 0;
    double bytes = 0;
    double cost = 0;  // what a remedy would act on
    std::map<std::pair<std::optional<int>, std::optional<int>>, double> rank_costs;
    std::tuple<double, const Process*, const model::Series*> worst{-1, nullptr, nullptr};

    void add(const Process& process, const auto& work, int64_t its_calls, double its_cost) {
        calls += static_cast<double>(its_calls);
        time += mean_time(work) * static_cast<double>(its_calls);
        cost += its_cost;
        rank_costs[{process.world, process.rank}] += its_cost;
        if (its_cost > std::get<0>(worst)) worst = {its_cost, &process, &work};
    }

    double cost_a_rank() const { return cost / std::max<double>(static_cast<double>(rank_costs.size()), 1); }

    // " in solve (solve.cu:12)", or nothing.
    std::string format_site(const Analysis& analysis) const {
        const model::Code& code = analysis.run.code;
        const model::Place* place = GpuSites(code, *std::get<1>(worst)).of(*std::get<2>(worst));
        if (place == nullptr) return "";
        if (is_nameless(code, place->function)) return " in " + as_place(analysis.names().label(place->function));
        return " in " + table::with_line(code.name_of(place->function), code.files[place->file], place->line);
    }
};

// Where a GPU's first rank spent its time, other than in calls of CUDA that wait for the GPU.
std::string format_host(const Evidence& evidence, const Gpu& gpu, double idle) {
    const Process& process =
        *std::ranges::max_element(gpu.users, {}, [](const GpuUser& user) { return user.use.busy_sum; })->process;
    const model::Code& code = evidence.run.code;
    std::map<std::string, double> times;
    const auto rank = std::ranges::find(evidence.ranks, &process, &RankTime::process);
    if (rank != evidence.ranks.end()) {
        times["MPI"] = seconds(rank->in_mpi);
        times["file calls"] = seconds(rank->in_files);
    }
    for (const auto& call : process.metrics<schema::GpuCall>())
        if (call.kind == "launch" || call.kind == "memory") times[call.function] += seconds(call.time);
    const Profile& profile = evidence.query.analysis.profile();
    for (const auto& [path, weight] : by_path(profile.of(process, rank != evidence.ranks.end() ? rank->thread : 0))) {
        const auto is_elsewhere = [&](FunctionId function) {
            const std::string module = code.module_name(code.functions[function].binary);
            const std::string& name = code.name_of(function);
            return module.starts_with("libcuda") || module.starts_with("libcublas") || name.starts_with("MPI_") ||
                   name.starts_with("cudaMem") || (name.starts_with("cuda") && name.ends_with("Synchronize"));
        };
        if (profile.weighs_time && std::ranges::none_of(profile.functions_on(path), is_elsewhere))
            times[as_place(evidence.query.analysis.names().label_at(path))] += seconds(Nanoseconds(weight.weight));
    }
    const auto most = std::ranges::max_element(times, {}, [](const auto& entry) { return entry.second; });
    if (most == times.end() || most->second < 0.2 * idle) return "";
    return fmt::format(" {} spent {} in {}.", capitalised(format_ranks({process.rank.value_or(0)})),
                       format_duration(most->second), most->first);
}

// Not by this job, nor, as far as NVML tells, by another.
bool is_free(const Gpu& gpu) {
    using Sensed = Sensor::Metrics;
    constexpr double max_use = 5;
    const bool is_filled = gpu.described != nullptr && gpu.mean({&Sensed::memory, &Sensed::memory_for}).value_or(0) >
                                                           0.1 * static_cast<double>(gpu.described->memory);
    return gpu.working_ranks().empty() && gpu.mean({&Sensed::use, &Sensed::use_for}).value_or(0) < max_use &&
           (!is_filled || gpu.use().is_open());
}

}  // namespace

Findings idle_gpu(const Evidence& evidence) {
    constexpr double min_idle = 0.5;
    std::vector<Gpu> idle = gpus_of(evidence.query);
    std::erase_if(idle, [&](const Gpu& gpu) {
        const GpuUse use = gpu.use();
        const bool has_dropped = std::ranges::any_of(gpu.users, [](const GpuUser& user) {
            return loss_of(*user.process, schema::Loss::gpu_records_dropped) != 0;
        });
        // The records of a job that has not ended by itself are up to some seconds late.
        const double unknown = use.has_gaps ? 3 : 0;
        const double time = use.time() - use.busy() - unknown;
        return use.kernels == 0 || has_dropped || time < std::max(min_idle, use.time() / 2) || !evidence.matters(time);
    });
    if (idle.empty()) return {};
    const Gpu& worst =
        *std::ranges::min_element(idle, {}, [](const Gpu& gpu) { return gpu.use().busy() / gpu.use().time(); });
    const GpuUse use = worst.use();
    const std::string share = table::percent(1 - use.busy() / use.time());
    return {{idle.size() == 1 ? fmt::format("{} was idle for {} of the time", worst.name(evidence.run), share)
                              : fmt::format("{} GPUs were idle for most of the time", idle.size()),
             fmt::format("{} worked for {} of {}.{}", idle.size() == 1 ? "It" : worst.name(evidence.run),
                         format_duration(use.busy()), format_duration(use.time()),
                         format_host(evidence, worst, use.time() - use.busy())),
             "Overlap the host's work with kernels, move more of it to the GPU, or let more ranks share one."}};
}

Findings shared_gpu(const Evidence& evidence) {
    // A GPU is not free for the reason that its ranks were not asked about.
    const std::vector<Gpu> gpus = gpus_of({evidence.query.analysis});
    Findings findings;
    for (const Gpu& gpu : gpus) {
        std::vector<int> ranks;
        std::map<std::optional<int>, int> by_world;
        for (const GpuUser& user : gpu.users) {
            if (user.use.kernels == 0) continue;
            ranks.push_back(user.process->rank.value_or(0));
            by_world[user.process->world]++;
        }
        const bool is_shared = std::ranges::any_of(by_world, [](const auto& world) { return world.second > 1; });
        if (!is_shared || !evidence.run.has_mpi ||
            std::ranges::none_of(ranks, [&](int rank) { return evidence.query.includes(rank); }))
            continue;
        std::vector<const Gpu*> free;
        for (const Gpu& other : std::span(std::ranges::lower_bound(gpus, gpu.node, {}, &Gpu::node),
                                          std::ranges::upper_bound(gpus, gpu.node, {}, &Gpu::node)))
            if (is_free(other)) free.push_back(&other);
        if (free.empty()) continue;
        const double busy = gpu.use().busy();
        double most = 0;
        for (const GpuUser& user : gpu.users) most = std::max(most, user.use.busy_sum);
        const double saving = std::min(busy * (1 - 1 / static_cast<double>(std::min(ranks.size(), free.size() + 1))),
                                       gpu.use().busy_sum - most);
        if (!findings.empty() && findings.front().saving.value_or(0) >= saving) continue;
        findings = {
            {fmt::format("{} share {} while {} free", capitalised(format_ranks(ranks)), gpu.name(evidence.run),
                         free.size() == 1 ? free.front()->name(evidence.run) + " is"
                                          : fmt::format("{} others are", free.size())),
             fmt::format("They kept it busy for about {}.", format_duration(busy)),
             "Give each rank its own: call cudaSetDevice with its rank on the node, or use srun --gpus-per-task=1.",
             evidence.matters(saving) ? std::optional(saving) : std::nullopt}};
    }
    return findings;
}

Findings pageable_transfers(const Evidence& evidence) {
    constexpr int64_t min_bytes_each = 65'536;  // smaller copies take as long from any memory
    GpuWork pageable;
    for (const Process* process : evidence.query.processes()) {
        for (const auto& copies : process->metrics<schema::GpuTransfer>()) {
            if (copies.memory != "pageable" || copies.bytes / min_bytes_each < std::max<int64_t>(copies.calls, 1))
                continue;
            pageable.add(*process, copies, copies.calls, seconds(copies.time));
            pageable.bytes += static_cast<double>(copies.bytes);
        }
    }
    const double saving = pageable.cost_a_rank() / 2;
    if (!evidence.matters(saving)) return {};
    return {{fmt::format("Copies between pageable memory and the GPU took {}", format_duration(pageable.time)),
             fmt::format(
                 "{} moved {} at {}/s, most{}.", capitalised(table::counted(std::llround(pageable.calls), "transfer")),
                 table::format_size(pageable.bytes), table::format_size(pageable.bytes / pageable.time),
                 pageable.format_site(evidence.query.analysis).empty() ? " at an unknown place"
                                                                       : pageable.format_site(evidence.query.analysis)),
             "Pin that memory with cudaMallocHost or cudaHostRegister, which also lets copies overlap kernels.",
             saving}};
}

Findings tiny_kernels(const Evidence& evidence) {
    constexpr double tiny_s = 10e-6;
    constexpr double min_launches = 10'000;
    GpuWork tiny;
    for (const Process* process : evidence.query.processes()) {
        for (const auto& kernel : process->metrics<schema::Kernel>()) {
            const int64_t launches = kernel.calls - kernel.in_graphs;
            const auto* call = kernel.parent_as<schema::GpuCall>();
            if (launches <= 0 || mean_time(kernel) >= tiny_s || call == nullptr) continue;
            // A launch that takes longer is waiting for room in the queue.
            tiny.add(*process, kernel, launches, static_cast<double>(launches) * std::min(mean_time(*call), tiny_s));
        }
    }
    const double saving = tiny.cost_a_rank() / 2;
    if (tiny.calls < min_launches * static_cast<double>(tiny.rank_costs.size()) || !evidence.matters(saving)) return {};
    return {{fmt::format("{} kernels ran for only {} each", table::with_commas(std::llround(tiny.calls)),
                         format_duration(tiny.time / tiny.calls)),
             fmt::format("Launching them took the host {}, most for {}{}.", format_duration(tiny.cost),
                         work_name(*std::get<2>(tiny.worst)), tiny.format_site(evidence.query.analysis)),
             "Launch latency dominates: fuse them, give each more work, or launch them as a CUDA graph.", saving}};
}

const DeclaredRule idle_gpu_rule({"idle_gpu", idle_gpu, "gpus", "the GPUs", 240});
const DeclaredRule shared_gpu_rule({"shared_gpu", shared_gpu, "gpus", "the GPUs", 250});
const DeclaredRule pageable_transfers_rule({"pageable_transfers", pageable_transfers, "gpu-transfers", "the transfers",
                                            260});
const DeclaredRule tiny_kernels_rule({"tiny_kernels", tiny_kernels, "kernels", "the kernels", 270});

}  // namespace parscope::analysis::rules
