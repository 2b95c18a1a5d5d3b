// What `parscope run` does about a job's progress.
#pragma once

#include "record/launch/launch.hpp"
#include "record/launch/parent.hpp"

namespace parscope::launch {

// Throws unless the options for reading a log fit together, and a time limit that the user has given is one.
void check_progress(const Request& request);

// Prints a collector's warning that the job will outlast its time limit. Empty if there can be none.
Errand relay_warning(const format::Path& run);

}  // namespace parscope::launch
