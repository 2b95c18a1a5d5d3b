// Commands that hand a job to a scheduler: sbatch, qsub, bsub and Flux's.
#pragma once

#include "record/launch/command_line.hpp"

namespace parscope::launch {

// Throws Unmeasurable for one that returns before its job has run.
void refuse_mere_submission(const Command& command);

}  // namespace parscope::launch
