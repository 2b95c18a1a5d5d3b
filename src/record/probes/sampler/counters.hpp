// Counts each thread's events. That takes descriptors, so the collector does it, and writes into the thread's records.
#pragma once

#include <array>
#include <optional>

#include "record/channel/layout.hpp"
#include "record/probes/sampler/perf_event.hpp"

namespace parscope::sampler {

// A later thread may take it over.
struct CountedThread {
    bool is_counted = false;
    uint16_t number = 0;
    std::array<channel::RecordId, channel::max_counters> records = {};
};

// Looks up the counters that were asked for. Returns the event to sample on, if `sample_on` is given and names one.
std::optional<EventCode> prepare_counters(const char* sample_on);
bool has_counters();

// For the collector, as each process begins.
void share_formulas();

void begin_counting(CountedThread& thread, uint16_t number);
void end_counting(CountedThread& thread);

}  // namespace parscope::sampler
