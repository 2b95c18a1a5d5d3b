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

// Arm's counters may tick as slowly as 25 MHz. They are doubled until a tick is at most a nanosecond, as that of every
// other clock is, so that a mean in whole ticks is of use. Such a clock still moves in steps of 40 ns.
constexpr int doublings_for(uint64_t frequency) {
    int doublings = 0;
    while (frequency != 0 && frequency << doublings < 1'000'000'000) doublings++;
    return doublings;
}

// `best_source` sets it.
[[gnu::visibility("hidden")]] constinit inline int counter_doublings = 0;

// Not serialising: a fence would cost more than the few cycles of error that it removes.
[[gnu::always_inline]] inline Ticks read(Source source) {
    if (source == Source::cycle_counter) [[likely]]
        return Ticks(arch::cycle_counter() << (arch::counter_may_be_slow ? counter_doublings : 0));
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

// The same for any clock. It is read from one of its steps to another, since 64 readings may all fall between two.
template <class Read>
double overhead_of(Read read) {
    constexpr int wanted_steps = 64;
    constexpr int max_readings = 1 << 14;
    Ticks last = read();
    for (int i = 0; i < max_readings && read() == last; i++) continue;
    const Ticks first = last = read();
    int readings = 0;
    for (int steps = 0; steps < wanted_steps && readings < max_readings; readings++) {
        const Ticks now = read();
        steps += now != last ? 1 : 0;
        last = now;
    }
    return 2.0 * static_cast<double>(last - first) / readings;
}

}  // namespace parscope::clock
