// Open MPI passes on to other hosts only variables of its own, and none to spawned ranks, and a user's `-x LD_PRELOAD`
// replaces parscope's. So it is told to start each rank by way of a shell, which makes the settings again. That is no
// program of parscope's, so that a rank still starts on a node that lacks them.
#pragma once

#include "record/launch/environment.hpp"

namespace parscope::launch {

void pass_through_open_mpi(const Settings& settings, const format::Path& library);

}  // namespace parscope::launch
