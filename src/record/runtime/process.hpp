// The measured process's life: connecting to the collector, forking, and exiting.
#pragma once

#include <atomic>

#include "record/clock/clock.hpp"

namespace parscope::runtime {

// Whether the process is measured. The first call decides, and may come before any constructor.
bool begin_process();

// Calibrates the clock for logging, the first time.
void prepare_logging();

// The length of a tick, as well as the process's age so far tells it.
double rough_tick_ns();

// False in a child of `vfork` or `clone`, which must touch nothing. It costs a system call.
bool is_measured_process();

// Waits, for a bounded time, until the run holds all that this process has counted.
void flush_to_run();

// Grows whenever a library is unloaded, after which a return address may mean other code.
[[gnu::visibility("hidden")]] extern constinit std::atomic<uint32_t> unloads;

}  // namespace parscope::runtime
