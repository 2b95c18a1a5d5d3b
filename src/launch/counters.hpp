// What PAPI can count on this machine, asked before a job is started.
#pragma once

#include <string>
#include <vector>

namespace parscope::launch {

// Throws unless these can be counted together.
void require_counters(const std::vector<std::string>& names);

// The presets and software events that can be counted. It throws if there is no PAPI.
std::vector<std::string> available_counters();

}  // namespace parscope::launch
