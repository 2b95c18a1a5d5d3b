// What a run's source has recorded. A run that parscope measured has all of it, and an imported one only some. What is
// not covered is shown as unknown, never as 0.
#pragma once

#include "store/format/messages.hpp"

namespace parscope::model {

struct Coverage {
    bool has_date = true;      // of the job's start
    bool has_overhead = true;  // what measuring cost, and what it missed
    bool has_times = true;     // when the processes started and ended
    bool has_history = true;   // every count and sample has its time
    bool has_cpu_times = true;
    bool has_peak_rss = true;
    bool has_mpi_span = true;    // every rank's MPI_Init and MPI_Finalize
    bool has_all_mpi = true;     // every MPI call that was made, with its partners
    bool has_samples = true;     // if there were any to take
    bool has_binaries = true;    // the code's addresses, and whether it has debug information
    bool has_scheduling = true;  // each process's parent, and each thread's time in the kernel and off the CPU
    bool has_nodes = true;       // their names
    bool has_files = true;
    schema::Callers callers = schema::Callers::recorded;
    int64_t one_sample = 0;                      // its weight, where a stored sample stands for any number of them
    std::vector<std::string> unsized_functions;  // MPI functions that move data, of which the size is unknown
};

}  // namespace parscope::model
