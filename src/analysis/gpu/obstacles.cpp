// Why GPUs were not measured.
#include "analysis/gpu/devices.hpp"

namespace parscope::analysis {
namespace {

struct Obstacle {
    std::string_view state;
    const char* why;
    const char* remedy;
};

// The module's own words come first.
constexpr Obstacle obstacles[] = {
    {"off", "PARSCOPE_GPU is off", "Unset it."},
    {"own_profiler",
     "The program uses CUPTI itself, as PyTorch's profiler does, so parscope left it alone from then on",
     "Turn the program's profiler off."},
    {"static_cupti", "CUPTI is linked into the program, whose profiler would be refused, so parscope left it alone",
     "Link the program to the shared libcupti.so."},
    {"other_profiler", "Another profiler or a debugger is attached, and CUPTI serves only one",
     "Run without that tool."},
    {"mismatch", "CUPTI does not fit the driver, or parscope",
     "Set PARSCOPE_CUPTI to the libcupti.so of a toolkit that the driver supports."},
    {"no_cupti", "CUPTI was not found", "Set PARSCOPE_CUPTI to the toolkit's extras/CUPTI/lib64/libcupti.so."},
    {"refused", "CUPTI failed", "Run `parscope doctor` on that node."},
    {"late", "CUPTI took over 5 s to start, so the program went on without it, and what it did meanwhile is missing",
     "Run `parscope doctor` on that node."},
    {"no_device", "CUDA found no device, or the program used none", "See nvidia-smi and CUDA_VISIBLE_DEVICES."},
    {"other_injection", "CUDA_INJECTION64_PATH names another tool", "Unset it."},
    {"not_built", "The program has CUDA code, and parscope was built without the CUDA toolkit",
     "Build it again where nvcc is on the PATH, or set CUDAToolkit_ROOT."},
    {"no_driver", "The program has CUDA code, and its node has no NVIDIA driver", "Run it on a node with GPUs."},
    {"not_started", "The program has CUDA code, but did not start CUDA, or CUDA did not load parscope's module",
     "Run `parscope doctor` on that node, and leave CUDA_INJECTION64_PATH as parscope sets it."},
};

// Of one rank and its children.
struct GpuStates {
    std::map<std::string, std::string, std::less<>> details;  // by state
    bool has_device = false;
    bool is_running = false;

    const Obstacle* obstacle() const {
        const bool has_code =
            details.contains("not_built") || details.contains("no_driver") || details.contains("not_started");
        const bool was_measured = details.contains("measured");
        for (const Obstacle& known : obstacles) {
            if (known.state == "no_device" && was_measured)
                return has_code && !has_device && !is_running ? &known : nullptr;
            if (known.state == "other_injection" && !has_code) return nullptr;
            if (details.contains(known.state)) return known.state == "not_started" && is_running ? nullptr : &known;
        }
        return nullptr;
    }
};

}  // namespace

std::vector<table::Row> gpu_losses(const Query& query) {
    std::map<std::pair<std::optional<int>, std::optional<int>>, GpuStates> ranks;
    for (const Process* process : query.processes()) {
        for (const model::Entry& entry : process->ledger.entries) {
            if (!entry.form->subject.starts_with("gpu")) continue;
            GpuStates& states = ranks[{process->world, process->rank}];
            if (entry.is("gpu-state")) states.details[entry.text("state")] = entry.text("detail");
            states.has_device |= entry.is("gpu") || entry.is("gpu-use");
            states.is_running |= query.analysis.overview.status == Status::running;
        }
    }
    std::map<const Obstacle*, std::pair<int64_t, std::string>> counted;
    for (const auto& [rank, states] : ranks) {
        const Obstacle* obstacle = states.obstacle();
        if (obstacle == nullptr) continue;
        counted[obstacle].first++;
        if (const auto detail = states.details.find(obstacle->state); detail != states.details.end())
            counted[obstacle].second = detail->second;
    }
    const auto with_detail = [](const std::string& why, const std::string& detail) {
        return why + (detail.empty() ? "." : " (" + detail + ").");
    };
    std::vector<table::Row> rows;
    rows.reserve(counted.size() + 1);
    for (const auto& [obstacle, found] : counted)
        rows.push_back({"ranks' work on GPUs", found.first, with_detail(obstacle->why, found.second), obstacle->remedy,
                        "gpu_" + std::string(obstacle->state)});

    std::vector<std::string> problems;
    for (const model::Segment& segment : query.run().segments)
        for (const model::Entry* sensors : segment.ledger.of("gpu-sensors"))
            if (!sensors->text("problem").empty()) problems.push_back(sensors->text("problem"));
    if (!problems.empty())
        rows.push_back({"GPUs' sensors and nvidia-smi numbers", table::integer(problems.size()),
                        with_detail("NVML could not be asked", problems.front()),
                        "Set PARSCOPE_NVML to the driver's libnvidia-ml.so.1.", "gpu_sensors"});
    return rows;
}

std::string why_no_gpu_rows(const Query& query, const std::string& otherwise) {
    for (const table::Row& loss : gpu_losses(query))
        if (table::text_in(loss.back()) != "gpu_sensors")
            return table::text_in(loss[2]) + ' ' + table::text_in(loss[3]);
    return gpus_of(query).empty() ? "No process has used an NVIDIA GPU." : otherwise;
}

}  // namespace parscope::analysis
