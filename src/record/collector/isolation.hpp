// Keeps a process that serves a job out of that job's way.
#pragma once

#include <vector>

namespace parscope::collector {

std::vector<int> open_descriptors();

// Lets go of its folder, and of any binding to a rank's core. Call it before any thread is started.
void isolate_process();

}  // namespace parscope::collector
