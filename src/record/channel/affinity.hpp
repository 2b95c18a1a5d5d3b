// The CPUs on which a thread may run.
#pragma once

#include <sched.h>

#include <span>
#include <string_view>

namespace parscope::channel {

// For as many CPUs as a kernel can be built for.
using CpuSet = cpu_set_t[8];

// Where a thread may run, such as "0-3,8". It is cut where there is no more room, and empty if the thread is gone.
inline std::string_view allowed_cpus(int tid, std::span<char> room) {
    constexpr ptrdiff_t max_number_size = 5;  // with the sign before it
    CpuSet allowed;
    if (sched_getaffinity(tid, sizeof allowed, allowed) != 0) return {};
    const auto is_allowed = [&](size_t cpu) { return CPU_ISSET_S(cpu, sizeof allowed, allowed) != 0; };
    char* end = room.data();
    const auto append = [&](char before, int cpu) {
        if (end != room.data()) *end++ = before;
        for (int unit = 1000; unit != 0; unit /= 10)
            if (cpu >= unit || unit == 1) *end++ = static_cast<char>('0' + cpu / unit % 10);
    };
    const char* const last = end + room.size() - 2 * max_number_size;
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
