// CUPTI can deadlock, so the program's threads leave its calls to other threads, and wait only so long for them.
#pragma once

#include <cstdint>
#include <ctime>

#include "schema/units.hpp"

namespace parscope::cuda {

inline constexpr Nanoseconds second_ns = 1'000'000'000;

Nanoseconds monotonic_ns();

// Detached. `work` is parscope's own.
bool start_thread(void (*work)());

// False if it gave up. It is safe in a signal handler, and belongs inside `as_own_work`.
template <class Condition>
bool await(Nanoseconds timeout_ns, Condition is_met) {
    constexpr timespec pause{0, 100'000};
    for (const Nanoseconds deadline = monotonic_ns() + timeout_ns; !is_met(); nanosleep(&pause, nullptr))
        if (monotonic_ns() > deadline) return false;
    return true;
}

// On a thread of its own, which is left behind if it takes too long.
void run_for_at_most(Nanoseconds timeout_ns, void (*work)());

}  // namespace parscope::cuda
