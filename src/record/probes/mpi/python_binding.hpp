// Tells the calls that a Python program makes through mpi4py or a binding like it, and which method it called. Both
// look at the stack of the call in progress, and so are asked only for a site that is new.
#pragma once

#include <array>

#include "record/probes/mpi/function.hpp"
#include "record/runtime/unwind/unwind.hpp"

namespace parscope::mpi {

// `caller` is the native code that has called MPI.
bool is_python_binding(runtime::CodeAddress caller);

// Such as "comm.allreduce". Empty for a call that does not communicate, or where no method is found.
using MethodName = std::array<char, 40>;
MethodName method_behind(const Function& function, runtime::CodeAddress caller);

}  // namespace parscope::mpi
