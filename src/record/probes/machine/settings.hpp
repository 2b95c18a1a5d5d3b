// The environment variables that a run may hold. Runs get shared, so each is listed by its whole name: families such
// as OMPI_MCA_, PMIX_ and SLURM_ also carry keys, tokens and addresses.
#pragma once

namespace parscope::machine {

// Makes a series for each that is set, and not to its default.
void record_settings();

}  // namespace parscope::machine
