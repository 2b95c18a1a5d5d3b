// The hints in effect for an MPI file, as MPI tells them. Asking is local, and one rank of each file does it.
#pragma once

#include "record/probes/mpi/function.hpp"

namespace parscope::mpi {

// After it was opened. `identity` is the same in both calls.
void note_hints(uint64_t identity, Word file, const char* path);

// Before it is closed, in case the program has changed them.
void note_last_hints(uint64_t identity, Word file);

}  // namespace parscope::mpi
