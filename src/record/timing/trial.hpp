// Measures one timer. `read` is inlined into the loops, so that only the timer's own cost is counted.
#pragma once

#include <algorithm>
#include <array>
#include <thread>

#include "record/clock/clock.hpp"
#include "record/timing/timers.hpp"

namespace parscope::timing {

// The lower quartile of the steps: some are lengthened by an interruption, and some processors add 1 to a counter that
// has not moved. Readings are subtracted in their own type, since a double would lose the nanoseconds of a date.
template <class Read>
std::optional<double> usual_step(Read read) {
    constexpr size_t min_steps = 3;
    constexpr Nanoseconds usual_time = 2 * clock::millisecond;
    constexpr Nanoseconds max_time = 2 * clock::second;
    std::vector<double> steps;
    std::array<decltype(read()), 256> readings{};
    const Nanoseconds start = clock::monotonic();
    while (clock::monotonic() - start < (steps.size() < min_steps ? max_time : usual_time)) {
        for (auto& reading : readings) reading = read();
        for (size_t i = 1; i < readings.size(); i++)
            if (readings[i] > readings[i - 1]) steps.push_back(static_cast<double>(readings[i] - readings[i - 1]));
    }
    std::ranges::sort(steps);
    return steps.empty() ? std::nullopt : std::optional(steps[steps.size() / 4]);
}

// On a busy machine a process that spins loses its CPU at the very tick at which a coarse timer moves, and sees only
// double steps. One that naps is woken in time. Returns the least of `step` and those that it sees.
template <class Read>
double step_between_naps(Read read, double step, double unit) {
    constexpr int naps_a_step = 8;
    constexpr Nanoseconds max_time = 200 * clock::millisecond;
    const std::chrono::duration<double> nap(std::min(step * unit / naps_a_step, 0.001));
    const Nanoseconds start = clock::monotonic();
    auto last = read();
    for (int i = 0; i < 5 * naps_a_step && clock::monotonic() - start < max_time; i++) {
        std::this_thread::sleep_for(nap);
        const auto now = read();
        if (now > last) step = std::min(step, static_cast<double>(now - last));
        last = now;
    }
    return step;
}

// The median of several batches, since any one may be interrupted.
template <class Read>
double seconds_a_reading(Read read) {
    constexpr int readings = 1000;
    std::array<Nanoseconds, 21> batches{};
    [[maybe_unused]] volatile decltype(+read()) kept = 0;
    for (Nanoseconds& time : batches) {
        const Nanoseconds start = clock::monotonic();
        for (int i = 0; i < readings; i++) kept = read();
        time = clock::monotonic() - start;
    }
    std::ranges::sort(batches);
    return static_cast<double>(batches[batches.size() / 2]) / readings / 1e9;
}

// `unit` is the seconds in one of what `read` returns.
template <class Read>
TimerMetrics try_timer(std::optional<double> claimed, double unit, Read read) {
    constexpr double coarse = 0.5e-3;
    std::optional<double> step = usual_step(read);
    if (step && *step * unit > coarse) step = step_between_naps(read, *step, unit);
    return {claimed, step ? std::optional(*step * unit) : std::nullopt, seconds_a_reading(read)};
}

}  // namespace parscope::timing
