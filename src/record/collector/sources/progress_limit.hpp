// When the scheduler will end the job.
#pragma once

#include <optional>
#include <string>

#include "store/format/messages.hpp"

namespace parscope::collector {

// From the start of `parscope run`, for a scheduler that cannot be asked.
inline constexpr const char* time_limit_variable = "PARSCOPE_TIME_LIMIT";

// In the run's folder: a line for `parscope run` to print.
inline constexpr const char* warning_file = "warning";

struct TimeLimit {
    Nanoseconds end = 0;  // on the wall clock
    std::string source;
};

// Such as 90, 1:30, 1:00:00 and 2-00:00:00.
std::optional<double> seconds_in(const std::string& text);

bool may_have_time_limit();

std::optional<TimeLimit> limit_in_environment(const format::Job& job);

// It runs the scheduler's command, which may take long.
std::optional<TimeLimit> ask_scheduler();

}  // namespace parscope::collector
