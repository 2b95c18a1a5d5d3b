// Measures timers in a child process, where a library that crashes, exits or hangs does no harm.
#pragma once

#include <functional>

#include "record/timing/timers.hpp"

namespace parscope::timing {

struct Trial {
    std::vector<TimerMetrics> metrics;  // for each timer
    std::string library;
};

// `timers`, with what `measure` has found, or else with why it failed. It may throw.
std::vector<Timer> measured_in_subprocess(std::vector<Timer> timers, const std::function<Trial()>& measure);

}  // namespace parscope::timing
