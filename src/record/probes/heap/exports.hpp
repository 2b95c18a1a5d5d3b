// Takes symbols of the preloaded library back.
#pragma once

#include <span>

namespace parscope::heap {

// From now on the loader passes over these. Where its table cannot be written to, nothing changes.
void withdraw_exports(std::span<const char* const> names);

}  // namespace parscope::heap
