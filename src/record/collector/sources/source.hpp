// What the collector finds out for itself, besides draining the processes. Each source has a file in this folder.
#pragma once

#include <memory>

#include "record/collector/metric_writer.hpp"
#include "store/format/folder.hpp"

#define PARSCOPE_SOURCES(X) \
    X(usage_source)         \
    X(asleep_source)        \
    X(cpus_source)          \
    X(software_source)      \
    X(parameters_source)    \
    X(gpus_source)          \
    X(cuda_programs_source) \
    X(files_source)         \
    X(progress_source)      \
    X(sample_stall_source)  \
    X(overhead_source)

namespace parscope::collector {

struct ProcessView {
    const format::Process& facts;
    const std::map<uint32_t, format::Thread>& threads;
    MetricWriter& metrics;
};

struct Snapshot {
    const format::Job& job;
    Nanoseconds now;
    MetricWriter& node;
    std::vector<ProcessView> processes;  // those that had not ended when they were last looked at
    bool is_last = false;                // the collector is about to finish
    format::Path run;
    bool has_time = true;        // for work that can wait: a core is idle, or it has waited long enough
    Nanoseconds spare_time = 0;  // since the last snapshot: see `IdleCores`
};

class Source {
public:
    virtual ~Source() = default;

    // It is called up to ten times a second while the job is young, and then every few seconds. The time that it takes
    // spaces out the calls, and holds up the draining.
    virtual void take(const Snapshot& snapshot) = 0;

    // One that asks the kernel next to nothing is called for every snapshot.
    virtual bool is_quick() const { return false; }

    // A process has ended, perhaps without being in any snapshot.
    virtual void on_process_end(const ProcessView& /*process*/) {}
};

// Null if the job has no use for it.
#define PARSCOPE_SOURCE(name) std::unique_ptr<Source> name(const format::Job& job);
PARSCOPE_SOURCES(PARSCOPE_SOURCE)
#undef PARSCOPE_SOURCE

}  // namespace parscope::collector
