// The clock that calls are timed by: the cycle counter where it can be trusted, else `clock_gettime`.
#pragma once

#include <sys/time.h>

#include <algorithm>
#include <cstdint>
#include <ctime>

#include "record/runtime/arch/arch.hpp"
#include "schema/units.hpp"

namespace parscope::clock {

inline constexpr Nanoseconds microsecond = 1000;
inline constexpr Nanoseconds millisecond = 1000 * microsecond;
inline constexpr Nanoseconds second = 1000 * millisecond;

inline Nanoseconds nanoseconds(timespec time) { return time.tv_sec * second + time.tv_nsec; }
inline Nanoseconds nanoseconds(timeval time) { return time.tv_sec * second + time.tv_usec * microsecond; }

// For hot paths. `std::min` chooses between addresses, which keeps GCC from holding the objects around them in
// registers.
[[gnu::always_inline]] inline Ticks min(Ticks a, Ticks b) { return Ticks(std::min<uint64_t>(a, b)); }
[[gnu::always_inline]] inline Ticks max(Ticks a, Ticks b) { return Ticks(std::max<uint64_t>(a, b)); }

enum class Source : uint32_t { system, cycle_counter };

// 0 if there is no such clock.
Nanoseconds read_system(clockid_t id);

Nanoseconds monotonic();
Nanoseconds wall();
inline Nanoseconds thread_cpu_time() { return read_system(CLOCK_THREAD_CPUTIME_ID); }

// The cycle counter, if it runs at one rate and agrees between cores. PARSCOPE_CLOCK=system overrules it.
Source best_source();

// Not serialising: a fence would cost more than the few cycles of error that it removes.
[[gnu::always_inline]] inline Ticks read(Source source) {
    if (source == Source::cycle_counter) [[likely]]
        return Ticks(arch::cycle_counter());
    return Ticks(int64_t{monotonic()});
}

// One moment on two clocks.
struct Anchor {
    Ticks ticks = 0;
    Nanoseconds time = 0;
};

Anchor anchor(Source source, Nanoseconds (*other)());

// The length of a tick, from an anchor on the monotonic clock until now. It spins until `at_least` has passed.
double nanoseconds_per_tick(Source source, Anchor since, Nanoseconds at_least);

// What two readings cost: the least that timing a call can.
double timer_overhead(Source source);

}  // namespace parscope::clock
