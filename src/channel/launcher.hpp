// What a launcher tells a process about its job, before and without MPI.
#pragma once

#include <cstdint>

namespace parscope::channel {

// The rank that a launcher gave this process, or -1 outside one.
int launcher_rank();

// Whether all the job's ranks are known to be on this node.
bool job_is_on_one_node(int ranks);

// A number that all ranks of one launch share and no other launch has, or 0 outside a launcher.
// It may talk to the launcher, so call it only before MPI_Init.
uint64_t launch_key();

}  // namespace parscope::channel
