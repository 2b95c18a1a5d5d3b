#include "analysis/gpu/devices.hpp"

#include <fmt/core.h>

namespace parscope::analysis {
namespace {

GpuUse use_in(const Process& process, const model::Row<schema::GpuUse>& use) {
    Range open = process.life().within({.from = use.opened.value_or(-model::never)});
    for (const auto& state : process.metrics<schema::GpuState>())
        if (state.state != "measured" && state.since > use.opened) open.to = std::min(open.to, *state.since);
    // A process that was killed has taken its latest records with it.
    const bool was_cut_short = process.facts.ended_ns != model::never && !process.facts.exit_code;
    return {.open = {open.from, open.from + open.length()},
            .kernels = static_cast<double>(use.kernels),
            .kernel_time = seconds(use.kernel_time),
            .transfer_time = seconds(use.transfer_time),
            .busy_sum = seconds(use.busy),
            .live_bytes = static_cast<double>(use.live),
            .peak_bytes = static_cast<double>(use.peak),
            .workers = use.busy > 0 ? 1 : 0,
            .has_gaps = loss_of(process, schema::Loss::gpu_records_dropped) != 0 || was_cut_short ||
                        process.facts.ended_ns > process.life().to};
}

GpuUser& user_of(Gpu& gpu, const Process& process, int ordinal) {
    const auto same = std::ranges::find_if(gpu.users, [&](const GpuUser& user) {
        return user.process->world == process.world && user.process->rank == process.rank;
    });
    return same != gpu.users.end() ? *same : gpu.users.emplace_back(GpuUser{&process, ordinal});
}

}  // namespace

void GpuUse::add(const GpuUse& more) {
    open.widen(more.open);
    kernels += more.kernels;
    kernel_time += more.kernel_time;
    transfer_time += more.transfer_time;
    busy_sum += more.busy_sum;
    live_bytes += more.live_bytes;
    peak_bytes += more.peak_bytes;
    workers += more.workers;
    has_gaps |= more.has_gaps;
}

GpuUse Gpu::use() const {
    GpuUse all;
    for (const GpuUser& user : users) all.add(user.use);
    return all;
}

std::vector<int> Gpu::working_ranks() const {
    std::vector<int> ranks;
    for (const GpuUser& user : users)
        if (user.use.workers > 0) ranks.push_back(user.process->rank.value_or(0));
    return ranks;
}

int Gpu::ordinal() const {
    const auto order = [](const GpuUser& user) { return std::pair(user.use.workers == 0, user.process->rank); };
    return std::ranges::min_element(users, {}, order)->ordinal;
}

std::optional<int> Gpu::nvidia_smi() const {
    for (const auto* sensed : sensors)
        if (sensed->index) return static_cast<int>(*sensed->index);
    return std::nullopt;
}

std::optional<double> Gpu::mean(Sensor sensor) const {
    double sum = 0;
    double time = 0;
    for (const auto* sensed : sensors) {
        sum += sensed->*sensor.sum;
        time += sensed->*sensor.time;
    }
    return time > 0 ? std::optional(sum / time) : std::nullopt;
}

std::string Gpu::name(const Run& run) const {
    const int number = nvidia_smi().value_or(ordinal());
    return fmt::format("GPU {}{}{}", ordinal(), number != ordinal() ? fmt::format(" (nvidia-smi's {})", number) : "",
                       run.nodes.size() > 1 ? " of " + node : "");
}

std::vector<Gpu> gpus_of(const Query& query) {
    using Key = std::tuple<std::string, std::string, std::string>;  // the node, the PCI address and the UUID
    std::map<Key, Gpu> found;
    for (const Process* process : query.processes()) {
        const std::string& node = process->segment->node.name;
        std::map<int, Gpu*> seen;
        for (const auto& device : process->metrics<schema::Gpu>()) {
            const auto ordinal = static_cast<int>(device.ordinal);
            Gpu& gpu = *(seen[ordinal] = &found[{node, device.pci, device.uuid}]);
            gpu.described = &device;
            user_of(gpu, *process, ordinal);
        }
        for (const auto& use : process->metrics<schema::GpuUse>()) {
            const auto ordinal = static_cast<int>(use.ordinal);
            Gpu& gpu = seen.contains(ordinal) ? *seen[ordinal]
                                              : found[{node, "", fmt::format("{} {}", process->facts.pid, ordinal)}];
            user_of(gpu, *process, ordinal).use.add(use_in(*process, use));
        }
    }
    for (const model::Segment& segment : query.run().segments)
        for (const auto& sensed : segment.metrics<schema::GpuSensors>())
            if (const auto gpu = found.find({segment.node.name, sensed.pci, sensed.uuid}); gpu != found.end())
                gpu->second.sensors.push_back(&sensed);
    std::vector<Gpu> gpus;
    for (auto& [key, gpu] : found) {
        gpu.node = std::get<0>(key);
        gpus.push_back(std::move(gpu));
    }
    std::ranges::stable_sort(gpus, {}, [](const Gpu& gpu) { return std::pair(gpu.node, gpu.ordinal()); });
    return gpus;
}

}  // namespace parscope::analysis
