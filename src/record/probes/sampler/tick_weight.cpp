#include "record/probes/sampler/tick_weight.hpp"

#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <utility>

#include "record/clock/floating_point.hpp"

namespace parscope::sampler {
namespace {

// The CPU time of the brief threads that have ended, less what their ticks have stood for. Each later tick takes a part
// of it, so that the sum comes out right however the load changes.
constinit std::atomic<int64_t> owed_ns{0};
constexpr int64_t spread_over_ns = 32 * clock::millisecond;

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

Nanoseconds with_part_of_owed(Nanoseconds weight) {
    return in_proportion(weight, std::max(spread_over_ns + owed_ns, spread_over_ns / 4), spread_over_ns);
}

}  // namespace

Nanoseconds TickWeight::scaled(Nanoseconds weight, Nanoseconds cpu) {
    const Nanoseconds cpu_before = std::exchange(cpu_, cpu);
    const Nanoseconds counted_before = std::exchange(counted_, counted_by_ticks());
    return counted_before == 0 ? with_part_of_owed(weight)
                               : in_proportion(weight, cpu - cpu_before, counted_ - counted_before);
}

void learn_from_thread(Nanoseconds cpu) {
    constexpr Nanoseconds brief = 8 * clock::millisecond;
    if (cpu == 0 || cpu > brief) return;
    const Nanoseconds counted = counted_by_ticks();
    owed_ns += counted == 0 ? cpu : cpu - clock::keeping_float_state([&] { return with_part_of_owed(counted); });
}

}  // namespace parscope::sampler
