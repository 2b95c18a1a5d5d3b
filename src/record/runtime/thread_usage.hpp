// The kernel's account of the calling thread. Safe in a signal handler.
#pragma once

#include <sys/resource.h>

#include "record/clock/clock.hpp"

namespace parscope::runtime {

// All 0 where a seccomp filter forbids asking.
struct ThreadUsage {
    Nanoseconds cpu = 0;
    Nanoseconds system = 0;
    int64_t voluntary_switches = 0;
    int64_t forced_switches = 0;
    int64_t disk_blocks = 0;
};

inline ThreadUsage read_thread_usage() {
    rusage usage{};
    if (getrusage(RUSAGE_THREAD, &usage) != 0) return {};
    return {clock::thread_cpu_time(), clock::nanoseconds(usage.ru_stime), usage.ru_nvcsw, usage.ru_nivcsw,
            usage.ru_inblock + usage.ru_oublock};
}

// Read once for all who hear of the thread's end, since each reading shows in a brief thread's life.
[[gnu::visibility("hidden")]] constinit inline thread_local ThreadUsage usage_at_end;

}  // namespace parscope::runtime
