#include "record/probes/sampler/tick_weight.hpp"

#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <utility>

namespace parscope::sampler {
namespace {

// Of the latest brief threads, in nanoseconds. They begin level, so that the first few do not decide.
constexpr Nanoseconds head_start = 16 * clock::millisecond;
constinit std::atomic<int64_t> brief_cpu{head_start};
constinit std::atomic<int64_t> brief_counted{head_start};

// The calling thread's ticks, in user mode and in the kernel. libc has no name for that clock.
Nanoseconds counted_by_ticks() {
    constexpr clockid_t ticked_time = -4;
    timespec time{};
    syscall(SYS_clock_gettime, ticked_time, &time);
    return clock::nanoseconds(time);
}

Nanoseconds in_proportion(Nanoseconds weight, int64_t cpu, int64_t counted) {
    if (counted <= 0) return weight;
    const double ratio = static_cast<double>(cpu) / static_cast<double>(counted);
    return Nanoseconds(std::max<int64_t>(static_cast<int64_t>(static_cast<double>(weight) * ratio), 1));
}

}  // namespace

Nanoseconds TickWeight::scaled(Nanoseconds weight, Nanoseconds cpu) {
    const Nanoseconds cpu_before = std::exchange(cpu_, cpu);
    const Nanoseconds counted_before = std::exchange(counted_, counted_by_ticks());
    return counted_before == 0 ? in_proportion(weight, brief_cpu, brief_counted)
                               : in_proportion(weight, cpu - cpu_before, counted_ - counted_before);
}

void learn_from_thread(Nanoseconds cpu) {
    constexpr Nanoseconds brief = 8 * clock::millisecond;
    constexpr Nanoseconds remembered = 2 * clock::second;
    if (cpu == 0 || cpu > brief) return;
    brief_counted += counted_by_ticks();
    int64_t sum = brief_cpu += cpu;
    if (sum > remembered && brief_cpu.compare_exchange_strong(sum, sum / 2)) brief_counted -= brief_counted / 2;
}

}  // namespace parscope::sampler
