// An account in the words of GNU time's formats. A metric that could not be had is a question mark.
#pragma once

#include "record/timing/time_options.hpp"
#include "record/timing/timed_command.hpp"

namespace parscope::timing {

std::string time_report(const TimeOptions& options, const Account& account);

}  // namespace parscope::timing
