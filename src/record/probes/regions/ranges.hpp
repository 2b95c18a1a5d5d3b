// Regions that are started and ended by a number, perhaps in different threads. They are on no stack, and so at the top
// of the hierarchy. All but `forget_ranges` is for a thread that has `Entered`.
#pragma once

#include "record/probes/regions/tree.hpp"

namespace parscope::regions {

// False if there is no room for it.
bool start_range(uint64_t id, const Naming& naming);

// False if there is no such range.
bool end_range(Tree& tree, uint64_t id);

// In a forked child.
void forget_ranges();

}  // namespace parscope::regions
