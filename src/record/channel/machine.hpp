// What the probe `machine` and the collector's readings have in common.
#pragma once

#include <sched.h>

#include <span>
#include <string_view>

#include "record/channel/form.hpp"

namespace parscope::channel {

// The kernel's account of a process as it exits, made then. `cpus` is where the exiting main thread may run.
#define FIGURES(X)               \
    X(level, minor_faults)       \
    X(level, major_faults)       \
    X(level, voluntary_switches) \
    X(level, forced_switches)    \
    X(level, disk_read_bytes) X(level, disk_written_bytes) X(level, resident) X(level, address_space)
PARSCOPE_FORM(ExitFigures, "exit", "cpus", "", totals, FIGURES);
#undef FIGURES

// Files that a program began with, one a line. There may be several such entries.
#define FIGURES(X) X(level, has_program)
PARSCOPE_FORM(LoadedFigures, "loaded", "paths", "", totals, FIGURES);
#undef FIGURES

// Those that it has opened since, as the collector finds them.
#define FIGURES(X)
PARSCOPE_FORM(LoadedLaterFigures, "loaded_later", "paths", "", totals, FIGURES);
#undef FIGURES

// A variable of the environment, or a setting of the kernel.
#define FIGURES(X)
PARSCOPE_FORM(SettingFigures, "setting", "name value default source", "", totals, FIGURES);
#undef FIGURES

// For as many CPUs as a kernel can be built for.
using CpuSet = cpu_set_t[8];

// Where a thread may run, such as "0-3,8". It is cut where there is no more room, and empty if the thread is gone.
inline std::string_view allowed_cpus(int tid, std::span<char> room) {
    constexpr ptrdiff_t longest_number = 5;  // with the sign before it
    CpuSet allowed;
    if (sched_getaffinity(tid, sizeof allowed, allowed) != 0) return {};
    const auto is_allowed = [&](size_t cpu) { return CPU_ISSET_S(cpu, sizeof allowed, allowed) != 0; };
    char* end = room.data();
    const auto append = [&](char before, int cpu) {
        if (end != room.data()) *end++ = before;
        for (int unit = 1000; unit != 0; unit /= 10)
            if (cpu >= unit || unit == 1) *end++ = static_cast<char>('0' + cpu / unit % 10);
    };
    const char* const last = end + room.size() - 2 * longest_number;
    for (int cpu = 0, left = CPU_COUNT_S(sizeof allowed, allowed); left > 0 && end < last; cpu++) {
        if (!is_allowed(cpu)) continue;
        const int first = cpu;
        while (is_allowed(cpu + 1)) cpu++;
        left -= cpu - first + 1;
        append(',', first);
        if (cpu != first) append('-', cpu);
    }
    return {room.data(), end};
}

}  // namespace parscope::channel
