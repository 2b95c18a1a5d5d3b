// The GPUs that a job's ranks saw, each joined from the processes' descriptions and its node's sensors.
#pragma once

#include "analysis/analysis.hpp"
#include "schema/gpu.hpp"

namespace parscope::analysis {

// What some processes did on one GPU. Times are seconds.
struct GpuUse {
    Range open = model::no_range;  // from the first context to the end of the last process, or of measuring
    double kernels = 0;
    double kernel_time = 0;
    double transfer_time = 0;
    double busy_sum = 0;
    double live_bytes = 0;
    double peak_bytes = 0;
    int workers = 0;  // processes
    bool has_gaps = false;

    void add(const GpuUse& more);

    bool is_open() const { return open.from <= open.to; }
    double time() const { return seconds(open.length()); }

    // Processes that share a GPU take turns, and a kernel's time includes the others' turns.
    double busy() const { return std::min(busy_sum, time()); }
    bool is_estimated() const { return has_gaps || workers > 1; }
};

// One rank and its children.
struct GpuUser {
    const Process* process = nullptr;
    int ordinal = 0;  // CUDA's number for the GPU there
    GpuUse use;
};

// Two of a GPU's metrics, whose quotient is a sensor's mean.
struct Sensor {
    using Metrics = model::Metrics<schema::GpuSensors>;
    double Metrics::*sum;
    double Metrics::*time;
};

struct Gpu {
    std::string node;
    const model::Row<schema::Gpu>* described = nullptr;  // null if the process ended before it could say
    std::vector<const model::Row<schema::GpuSensors>*> sensors;
    std::vector<GpuUser> users;  // all that see it

    GpuUse use() const;
    std::vector<int> working_ranks() const;

    // That of the first rank that works on it, or else sees it.
    int ordinal() const;
    std::optional<int> nvidia_smi() const;

    // Over the range, in NVML's units.
    std::optional<double> mean(Sensor sensor) const;

    // "GPU 1", and on several nodes "GPU 1 of n07". It has nvidia-smi's number too, where that differs.
    std::string name(const Run& run) const;
};

// By node, and in CUDA's order.
std::vector<Gpu> gpus_of(const Query& query);

// For a table without rows.
std::string why_no_gpu_rows(const Query& query, const std::string& otherwise);

// Rows of the table `losses`: `what`, `count`, `why`, `remedy` and `name`.
std::vector<table::Row> gpu_losses(const Query& query);

}  // namespace parscope::analysis
