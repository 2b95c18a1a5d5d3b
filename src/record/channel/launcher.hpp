// What a launcher tells a process about its job, before and without MPI.
#pragma once

#include <sys/types.h>

#include <cstdint>

#include "schema/units.hpp"

namespace parscope::channel {

// Whether this is what `mpirun` starts on each node to start the ranks. Under Slurm it is a task, but no rank.
bool is_launchers_daemon();

// The rank that a launcher gave this process, or -1 outside one.
Rank launcher_rank();

// How many ranks that launcher has started, or 0 if it does not say.
int launcher_size();

// The number of the step of Slurm that this process is in, or null. A batch script is in none.
const char* slurm_step();

// The process that Slurm itself has started, as a step's task or a batch script, or -1. When a node's last one has
// ended, Slurm kills what they leave, and then waits for a second.
pid_t slurm_task();

// Whether this process belongs to a task's prolog or epilog, which get the task's environment.
bool is_slurm_script();

// The scheduler's name for the job that this process is in, or null.
const char* batch_job();

// Whether the scheduler has started that job before.
bool is_requeued();

// The run that this process belongs to, or null. A job that was submitted from a measured one inherits its variables,
// but is no part of it.
const char* current_run();

// Whether all the job's ranks are known to be on this node.
bool job_is_on_one_node(int ranks);

// An unknown launcher gives its job no name. The key then has these bits, and is the same only within a node. It has
// no others if even that cannot be found out.
inline constexpr uint64_t guessed_key = uint64_t{0xffff} << 48;
constexpr bool is_guessed(uint64_t key) { return key >= guessed_key; }

struct LaunchKey {
    uint64_t value;  // all ranks of one launch share it, and no other launch at that time has it
    bool repeats;    // a later one may
};

// In a spawned process it may talk to the launcher, so call it only before MPI_Init.
LaunchKey launch_key();

}  // namespace parscope::channel
