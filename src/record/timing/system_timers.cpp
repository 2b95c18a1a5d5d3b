#include <sys/resource.h>
#include <sys/times.h>
#include <unistd.h>

#include <chrono>
#include <ctime>
#include <fstream>

#include "error/error.hpp"
#include "record/timing/subprocess.hpp"
#include "record/timing/trial.hpp"

namespace parscope::timing {
namespace {

constexpr const char* may_be_set = "The date: it jumps when that is set";
constexpr const char* is_sampled = "Most kernels split user from system by sampling";

// Reading it may be forbidden, which is a signal.
Timer cycle_counter() {
    const bool is_trusted = clock::best_source() == clock::Source::cycle_counter;
    const Timer timer{.name = "cycle counter",
                      .kind = "wall",
                      .note = is_trusted ? "One rate on all cores, which must be calibrated"
                                         : "Not trusted here: it may vary, or differ by core",
                      .is_trusted = is_trusted};
    return measured_in_subprocess({timer},
                                  []() -> Trial {
                                      constexpr auto source = clock::Source::cycle_counter;
                                      const clock::Anchor start = clock::anchor(source, clock::monotonic);
                                      const double tick =
                                          clock::nanoseconds_per_tick(source, start, 10 * clock::millisecond) / 1e9;
                                      const double claimed = tick * (1 << clock::counter_doublings);
                                      return {{try_timer(claimed, tick, [] { return clock::read(source); })}};
                                  })
        .front();
}

Timer posix_clock(clockid_t id, const std::string& name, const char* kind, const char* note) {
    Timer timer{"clock_gettime(" + name + ")", kind, note};
    timespec claimed{};
    if (clock_getres(id, &claimed) != 0) {
        timer.why_not = system_error("the kernel refuses it").what();
        return timer;
    }

    timer.metrics = try_timer(static_cast<double>(clock::nanoseconds(claimed)) / 1e9, 1e-9, [=] {
        timespec now;
        clock_gettime(id, &now);
        return clock::nanoseconds(now);
    });
    return timer;
}

TimerMetrics try_gettimeofday() {
    return try_timer(1e-6, 1e-9, [] {
        timeval now;
        gettimeofday(&now, nullptr);
        return clock::nanoseconds(now);
    });
}

TimerMetrics try_steady_clock() {
    using Steady = std::chrono::steady_clock;
    const double unit = std::chrono::duration<double>(Steady::duration(1)).count();
    return try_timer(unit, unit, [] { return Steady::now().time_since_epoch().count(); });
}

// Without a member, its result.
TimerMetrics try_times(clock_t tms::*member) {
    const double tick = 1 / static_cast<double>(sysconf(_SC_CLK_TCK));
    return try_timer(tick, tick, [=] {
        tms spent;
        const clock_t wall = times(&spent);
        return member != nullptr ? spent.*member : wall;
    });
}

TimerMetrics try_getrusage(timeval rusage::*member) {
    return try_timer(1e-6, 1e-9, [=] {
        rusage usage;
        getrusage(RUSAGE_SELF, &usage);
        return clock::nanoseconds(usage.*member);
    });
}

}  // namespace

std::vector<Timer> system_timers() {
    constexpr double clock_unit = 1.0 / CLOCKS_PER_SEC;
    constexpr const char* all_threads = "Of all the process's threads";
#define PARSCOPE_CLOCK(id, kind, note) posix_clock(id, #id, kind, note)
    return {cycle_counter(),
            PARSCOPE_CLOCK(CLOCK_MONOTONIC, "wall", "It never jumps, and NTP corrects its rate"),
            PARSCOPE_CLOCK(CLOCK_MONOTONIC_RAW, "wall", "It never jumps, and its rate is not corrected"),
            PARSCOPE_CLOCK(CLOCK_MONOTONIC_COARSE, "wall", "It moves at the kernel's tick"),
            PARSCOPE_CLOCK(CLOCK_BOOTTIME, "wall", "It never jumps, and counts time suspended"),
            PARSCOPE_CLOCK(CLOCK_REALTIME, "wall", may_be_set),
            PARSCOPE_CLOCK(CLOCK_REALTIME_COARSE, "wall", may_be_set),
            PARSCOPE_CLOCK(CLOCK_TAI, "wall", may_be_set),
            PARSCOPE_CLOCK(CLOCK_PROCESS_CPUTIME_ID, "cpu", all_threads),
            PARSCOPE_CLOCK(CLOCK_THREAD_CPUTIME_ID, "cpu", "Of the calling thread"),
            {"gettimeofday", "wall", may_be_set, try_gettimeofday()},
            {"times", "wall", "Its result", try_times(nullptr)},
            {"times (tms_utime)", "user", is_sampled, try_times(&tms::tms_utime)},
            {"times (tms_stime)", "system", is_sampled, try_times(&tms::tms_stime)},
            {"clock", "cpu", all_threads, try_timer(clock_unit, clock_unit, [] { return std::clock(); })},
            {"getrusage (ru_utime)", "user", is_sampled, try_getrusage(&rusage::ru_utime)},
            {"getrusage (ru_stime)", "system", is_sampled, try_getrusage(&rusage::ru_stime)},
            {"std::chrono::steady_clock", "wall", "It never jumps", try_steady_clock()}};
#undef PARSCOPE_CLOCK
}

std::string clock_source() {
    std::string name;
    std::ifstream("/sys/devices/system/clocksource/clocksource0/current_clocksource") >> name;
    return name;
}

}  // namespace parscope::timing
