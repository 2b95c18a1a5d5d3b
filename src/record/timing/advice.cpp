#include <algorithm>

#include "record/timing/timers.hpp"

namespace parscope::timing {
namespace {

// The most usual timer comes first. None of them jumps with the date.
struct Purpose {
    const char* name;
    std::vector<std::string_view> timers;
};

std::vector<Purpose> purposes() {
    constexpr const char* monotonic = "clock_gettime(CLOCK_MONOTONIC)";
    return {{"wall time in C", {monotonic, "clock_gettime(CLOCK_MONOTONIC_RAW)", "clock_gettime(CLOCK_BOOTTIME)"}},
            {"wall time in C++", {"std::chrono::steady_clock", monotonic}},
            {"wall time in Fortran", {"SYSTEM_CLOCK (8 bytes)", "SYSTEM_CLOCK (4 bytes)"}},
            {"wall time with MPI", {"MPI_Wtime", monotonic}},
            {"wall time with OpenMP", {"omp_get_wtime", monotonic}},
            {"the briefest intervals", {"cycle counter", monotonic}},
            {"a process's CPU time", {"clock_gettime(CLOCK_PROCESS_CPUTIME_ID)", "clock"}},
            {"a thread's CPU time", {"clock_gettime(CLOCK_THREAD_CPUTIME_ID)"}},
            {"CPU time in Fortran", {"CPU_TIME", "ETIME"}},
            {"user time", {"getrusage (ru_utime)", "times (tms_utime)"}},
            {"system time", {"getrusage (ru_stime)", "times (tms_stime)"}}};
}

}  // namespace

std::optional<double> Timer::error() const {
    if (!metrics.resolution || !metrics.overhead) return std::nullopt;
    return std::max(*metrics.resolution, *metrics.overhead);
}

std::vector<TimerChoice> choose_timers(const std::vector<Timer>& timers) {
    constexpr double much_better = 3;
    std::vector<TimerChoice> choices;
    for (const Purpose& purpose : purposes()) {
        const Timer* best = nullptr;
        for (const std::string_view name : purpose.timers) {
            const auto timer = std::ranges::find(timers, name, &Timer::name);
            if (timer == timers.end() || !timer->is_trusted || !timer->error()) continue;
            if (best == nullptr || much_better * *timer->error() < *best->error()) best = &*timer;
        }
        if (best != nullptr) choices.push_back({purpose.name, best});
    }
    return choices;
}

}  // namespace parscope::timing
