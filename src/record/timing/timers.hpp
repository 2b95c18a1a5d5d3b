// The timers that a program can call, as they are on this machine, and which to use.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace parscope::timing {

// Times are seconds.
struct TimerMetrics {
    std::optional<double> claimed;     // the resolution that it gives for itself, or else its unit
    std::optional<double> resolution;  // its step from one reading to the next; nothing if it never moved
    std::optional<double> overhead;    // of one reading
};

struct Timer {
    std::string name;
    std::string kind;  // wall, user, system, or cpu for those two together
    std::string note;
    TimerMetrics metrics;
    std::string library;  // the file, if one was loaded for it
    std::string why_not;  // if it could not be measured
    bool is_trusted = true;

    // The least that it can tell, and so the error of an interval.
    std::optional<double> error() const;
};

// Those of the processor, the C library and C++.
std::vector<Timer> system_timers();

// Those of MPI, OpenMP and Fortran. Without `mpi_library`, the MPI is that of the launcher in PATH, or the loader's.
std::vector<Timer> library_timers(const std::string& mpi_library);

// The kernel's source of time, such as "tsc", or nothing.
std::string clock_source();

struct TimerChoice {
    std::string purpose;
    const Timer* timer = nullptr;
};

// For each purpose that has a timer here.
std::vector<TimerChoice> choose_timers(const std::vector<Timer>& timers);

}  // namespace parscope::timing
