// What can be counted on this machine, asked before a job is started.
#pragma once

#include <string>
#include <vector>

namespace parscope::launch {

// Throws unless these can be counted together.
void require_counters(const std::vector<std::string>& names);

// PAPI's presets, and then the kernel's own.
std::vector<std::string> available_counters();

}  // namespace parscope::launch
