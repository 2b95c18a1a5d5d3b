// How to get the debug information that some binaries lack.
#pragma once

#include <set>

#include "store/model/code.hpp"

namespace parscope::analysis {

// It names the debug packages of those that dpkg or rpm has installed on this machine, which takes a moment.
std::string remedy_for_lines(const model::Code& code, const std::set<uint32_t>& binaries);

}  // namespace parscope::analysis
