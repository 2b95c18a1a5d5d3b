// Asks PAPI what its counters are made of. PAPI does not do the counting: it would keep descriptors among the
// program's, and without hardware counters it refuses to count from another thread.
#pragma once

#include <span>

#include "record/channel/formula.hpp"

namespace parscope::sampler {

using channel::Formula;

// Loads PAPI, and unloads it again. It fills in the empty formulas whose names it knows.
void look_up_counters(std::span<const char* const> names, Formula* formulas);

}  // namespace parscope::sampler
