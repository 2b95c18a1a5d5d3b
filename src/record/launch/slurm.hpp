// What Slurm needs so that its tasks are measured.
#pragma once

#include "record/launch/command_line.hpp"
#include "record/launch/environment.hpp"

namespace parscope::launch {

// Adds the settings to the lists of variables that `srun` passes on, where it has been told to drop others: in the
// environment, and in the command if that is srun. Call it once they have been applied.
Command pass_through_srun(const Settings& settings, Command command);

// What all steps of a batch job share, and no other job has.
std::string batch_job_key();

// What a TaskProlog prints to make these settings for its task.
std::string prolog_lines(const Settings& settings);

}  // namespace parscope::launch
