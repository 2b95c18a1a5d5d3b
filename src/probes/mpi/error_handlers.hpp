// The program's error handlers. One may clear the code that it is given, and the call then returns as if it had
// succeeded, with handles that are invalid or were never set.
#pragma once

#include "probes/mpi/function.hpp"

namespace parscope::mpi {

// The function to give MPI in place of the program's. It notes a code that is cleared, and keeps the errors of
// parscope's own calls from the program.
Word watched_handler(Word handler);

}  // namespace parscope::mpi
