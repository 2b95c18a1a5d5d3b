// The record types of what measuring costs.
#pragma once

#include "schema/record.hpp"

namespace parscope::schema {

// clang-format off
PARSCOPE_RECORD(Overhead, "overhead", of_process, "What all threads of a program have spent on being measured.",
    (), (),
    ((Duration, setting_up, "In beginning and ending to measure the process and its threads"),
     (Duration, handler, "In taking samples"),
     (Count, samples, "How many"),
     (Count, event_samples, "Those that a perf event caused, and not a timer"),
     (Count, sampled_ns, "The CPU time that the samples stand for"),
     (Count, probes_ns, "The part of that in which they found parscope's own code")));

PARSCOPE_RECORD(SampleStall, "sample_stall", of_node,
    "How long the kernel holds a thread up for a sample, as the collector found by sampling itself.",
    (), (),
    ((Length, by_event, "If a perf event interrupts it"),
     (Length, by_timer, "If the signal comes at a tick, which interrupts it anyway")));

PARSCOPE_RECORD(CollectorOverhead, "collecting", of_process,
    "The process's equal share of its collector's CPU time while no core was idle.",
    (), (),
    ((Duration, time, "That share")));
// clang-format on

}  // namespace parscope::schema
