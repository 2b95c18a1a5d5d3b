// Takes symbols of the preloaded library back. One that stands in front of nothing would be found by a program that
// only looks for it, and would hide the real function in a library that is loaded later.
#pragma once

#include <span>

namespace parscope::runtime {

// From now on the loader passes over these. Where its table cannot be written to, nothing changes.
void withdraw_exports(std::span<const char* const> names);

}  // namespace parscope::runtime
