// The environment that makes every process of a job measure itself.
#pragma once

#include "format/folder.hpp"
#include "launch/installation.hpp"

namespace parscope::launch {

void set_job_environment(const Installation& installation, const format::Job& job, const format::Path& run);

// Open MPI passes on to other hosts only variables of its own, and a user's `-x LD_PRELOAD` replaces parscope's. So
// the settings travel under its prefix, and it starts each rank by way of `parscope rejoin`, which calls the second.
void prepare_open_mpi(const Installation& installation);
void restore_after_open_mpi(const Installation& installation);

void preload(const format::Path& library);

}  // namespace parscope::launch
