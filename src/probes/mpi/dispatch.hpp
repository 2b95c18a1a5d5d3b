// From an entry point to the call's site and behaviour. A call is counted once, as the program made it.
#pragma once

#include "probes/mpi/function.hpp"

namespace parscope::mpi {

Word dispatch(Entry entry, Word* arguments, const void* return_address);

}  // namespace parscope::mpi
