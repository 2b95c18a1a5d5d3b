// MPI_Pcontrol, by the standard's levels and by IPM's convention of 1 and -1 with a name.
#pragma once

#include "record/probes/regions/tree.hpp"

namespace parscope::regions {

void control(runtime::Thread& thread, int level, uintptr_t next_argument, uint64_t caller);

// For a region that is ended by no call with -1. Its name may be what a register happened to point to.
void doubt_name(const Frame& frame);

}  // namespace parscope::regions
