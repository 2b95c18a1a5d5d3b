// What PAPI can count on this machine. These throw if there is no PAPI.
#pragma once

#include <string>
#include <vector>

namespace parscope::launch {

// Throws unless these can be counted together.
void require_papi_counters(const std::vector<std::string>& names);

std::vector<std::string> available_presets();

}  // namespace parscope::launch
