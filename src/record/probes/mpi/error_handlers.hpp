// The program's error handlers. After one has run, a call may return as if it had succeeded, with handles that are
// invalid or were never set: the handler may clear the code, and some of MPICH's calls do that themselves.
#pragma once

#include "record/probes/mpi/function.hpp"

namespace parscope::mpi {

// The function to give MPI in place of the program's. It notes that the call has failed, and keeps the errors of
// parscope's own calls from the program.
Word watched_handler(Word handler);

}  // namespace parscope::mpi
