// What a command is called: by its program, or where that is Python or Julia, by the script or module that it runs.
#pragma once

#include <string_view>

namespace parscope::channel {

// The arguments end with a null, and the name points into them. It has no folder.
// `python -m mpi4py x.py` is x.py, since it runs that itself.
std::string_view name_of_process(const char* const* arguments);

// The same, but `torchrun x.py` is x.py too.
std::string_view name_of_job(const char* const* arguments);

}  // namespace parscope::channel
