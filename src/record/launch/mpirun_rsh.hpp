// MVAPICH's `mpirun_rsh [OPTIONS] [HOST...] [NAME=value...] PROGRAM` gives its ranks only the variables that it names.
#pragma once

#include "record/launch/command_line.hpp"
#include "record/launch/environment.hpp"

namespace parscope::launch {

// Adds the settings to those, if the command is that launcher. Call it once they have been applied.
Command pass_through_mpirun_rsh(const Settings& settings, Command command);

}  // namespace parscope::launch
