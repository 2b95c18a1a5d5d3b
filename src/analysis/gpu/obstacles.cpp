// Why GPUs were not measured.
#include "analysis/gpu/devices.hpp"
#include "schema/losses.hpp"

namespace parscope::analysis {
namespace {

using schema::Loss;

// Of one rank and its children.
struct GpuStates {
    std::map<Loss, std::string> details;
    bool was_measured = false;
    bool has_device = false;

    // The module's own words come first.
    std::optional<Loss> obstacle(bool is_running) const {
        const bool has_code = details.lower_bound(Loss::gpu_not_built) != details.end();
        if (!details.empty() && details.begin()->first < Loss::gpu_no_device) return details.begin()->first;
        if (was_measured)
            return has_code && !has_device && !is_running ? std::optional(Loss::gpu_no_device) : std::nullopt;
        if (details.contains(Loss::gpu_no_device)) return Loss::gpu_no_device;
        if (!has_code || (is_running && details.begin()->first == Loss::gpu_not_started)) return std::nullopt;
        return details.begin()->first;
    }
};

}  // namespace

std::vector<table::Row> gpu_losses(const Query& query) {
    std::map<std::pair<std::optional<int>, std::optional<int>>, GpuStates> ranks;
    for (const Process* process : query.processes()) {
        GpuStates& states = ranks[{process->world, process->rank}];
        for (const auto& state : process->metrics<schema::GpuState>()) {
            states.was_measured |= state.state == "measured";
            const std::optional<Loss> loss = schema::loss_named("gpu_" + state.state);
            if (loss >= Loss::gpu_off && loss <= Loss::gpu_not_started) states.details[*loss] = state.detail;
        }
        states.has_device |= !process->metrics<schema::Gpu>().empty() || !process->metrics<schema::GpuUse>().empty();
    }
    std::map<Loss, std::pair<int64_t, std::string>> counted;  // with a detail
    for (const auto& [rank, states] : ranks) {
        const std::optional<Loss> obstacle = states.obstacle(query.analysis.overview.status == Status::running);
        if (!obstacle) continue;
        counted[*obstacle].first++;
        if (states.details.contains(*obstacle)) counted[*obstacle].second = states.details.at(*obstacle);
    }
    for (const model::Segment& segment : query.run().segments)
        for (const auto& sensors : segment.metrics<schema::GpuSensors>())
            if (!sensors.problem.empty() && counted[Loss::gpu_sensors].first++ == 0)
                counted[Loss::gpu_sensors].second = sensors.problem;
    std::vector<table::Row> rows;
    for (const auto& [loss, found] : counted) {
        const schema::LossDescription& known = describe(loss);
        std::string why = known.why;
        if (!found.second.empty()) why.insert(why.size() - 1, " (" + found.second + ')');
        rows.push_back({known.what, found.first, why, known.remedy, std::string(known.name)});
    }
    return rows;
}

std::string why_no_gpu_rows(const Query& query, const std::string& otherwise) {
    for (const table::Row& loss : gpu_losses(query))
        if (table::text_in(loss.back()) != "gpu_sensors")
            return table::text_in(loss[2]) + ' ' + table::text_in(loss[3]);
    return gpus_of(query).empty() ? "No process has used an NVIDIA GPU." : otherwise;
}

}  // namespace parscope::analysis
