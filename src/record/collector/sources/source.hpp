// What the collector finds out for itself, beside draining the processes. Each reading has a file in this folder.
#pragma once

#include <memory>

#include "record/collector/metric_writer.hpp"
#include "store/format/folder.hpp"

#define PARSCOPE_READINGS(X) \
    X(usage_reading)         \
    X(cpus_reading)          \
    X(software_reading)      \
    X(parameters_reading)    \
    X(gpus_reading)          \
    X(cuda_programs_reading) \
    X(files_reading)         \
    X(progress_reading)      \
    X(own_cost_reading)

namespace parscope::collector {

struct Followed {
    const format::Process& facts;
    const std::map<uint32_t, format::Thread>& threads;
    MetricWriter& metrics;
};

struct Scene {
    const format::Job& job;
    Nanoseconds now;
    MetricWriter& node;
    std::vector<Followed> processes;  // those that had not ended when they were last looked at
    bool is_last = false;             // the collector is about to finish
    format::Path run;
};

class Reading {
public:
    virtual ~Reading() = default;

    // It is called up to twenty times a second while the job is young, and then about once a second. The time that it
    // takes spaces out the calls, and holds up the draining.
    virtual void take(const Scene& scene) = 0;

    // A process has ended, perhaps without being in any scene.
    virtual void see_off(const Followed& /*process*/) {}
};

// Null if the job has no use for it.
#define PARSCOPE_READING(name) std::unique_ptr<Reading> name(const format::Job& job);
PARSCOPE_READINGS(PARSCOPE_READING)
#undef PARSCOPE_READING

}  // namespace parscope::collector
