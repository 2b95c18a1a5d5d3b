// Hydra, the launcher of MPICH, puts no name of the job into the environment.
#pragma once

#include <cstdint>

namespace parscope::channel {

// The job's key as its proxy on this node knows it, or 0 if that cannot be learnt. `socket` is PMI_FD, or -1.
uint64_t hydras_key(int socket);

}  // namespace parscope::channel
