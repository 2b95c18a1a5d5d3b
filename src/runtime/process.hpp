// The measured process's life: meeting the collector, forking, and exiting.
#pragma once

#include <sys/time.h>

#include <atomic>

#include "clock/clock.hpp"

namespace parscope::runtime {

// Whether the process is measured. The first call decides, and may come before any constructor.
bool begin_process();

// Calibrates the clock for logging, the first time.
void prepare_logging();

// Waits, for a bounded time, until the run holds all that this process has counted.
void flush_to_run();

// Grows whenever a library is unloaded, after which a return address may mean other code.
[[gnu::visibility("hidden")]] extern constinit std::atomic<uint32_t> unloads;

inline clock::Nanoseconds nanoseconds(timeval time) {
    return time.tv_sec * clock::second + time.tv_usec * clock::microsecond;
}

}  // namespace parscope::runtime
