// The environment variables by which `parscope run` speaks to the processes that it measures.
#pragma once

#include <cstdint>

namespace parscope::channel {

inline constexpr const char* run_variable = "PARSCOPE_RUN";          // the run's folder; without it nothing is measured
inline constexpr const char* job_variable = "PARSCOPE_JOB";          // the key that the folder records
inline constexpr const char* command_variable = "PARSCOPE_COMMAND";  // the parscope program
inline constexpr const char* budget_variable = "PARSCOPE_BUDGET";    // events; 0 keeps all
inline constexpr const char* rate_variable = "PARSCOPE_RATE";        // samples a second; unset, it falls with age
inline constexpr const char* counters_variable = "PARSCOPE_COUNTERS";
inline constexpr const char* sample_on_variable = "PARSCOPE_SAMPLE_ON";
inline constexpr const char* sampler_variable = "PARSCOPE_SAMPLER";  // "timer" does without perf events
inline constexpr const char* heap_variable = "PARSCOPE_HEAP";        // if set, every allocation is followed
inline constexpr const char* without_variable = "PARSCOPE_WITHOUT";  // probes, with commas between them

inline constexpr const char* batch_job_variable = "PARSCOPE_BATCH_JOB";  // the scheduler's, if the run began in one

// The collector that a process has connected to, which it notes here for its children, and for itself after `exec`.
inline constexpr const char* collector_variable = "PARSCOPE_MET";
inline constexpr const char* no_collector = "0000000000000000";

// Where the job has left parscope's variables out of a process's environment, this names those that parscope has put
// back, with colons between them. The library takes them out again before the program starts, and this one too. Of a
// list such as LD_PRELOAD it takes only its own item, the first.
inline constexpr const char* hidden_variable = "PARSCOPE_HIDDEN";

// The user sets these four.
inline constexpr const char* node_variable = "PARSCOPE_NODE";
inline constexpr const char* gpu_variable = "PARSCOPE_GPU";  // "off" leaves CUPTI alone
inline constexpr const char* cupti_variable = "PARSCOPE_CUPTI";
inline constexpr const char* nvml_variable = "PARSCOPE_NVML";

// CUDA's driver loads the library that this names. parscope's lies beside the preloaded one.
inline constexpr const char* injection_variable = "CUDA_INJECTION64_PATH";
inline constexpr const char* cuda_module_file = "libparscope_cuda.so";

// Inside a launcher: the process id of what it started, and of the one that waits for the summary as it exits.
inline constexpr const char* launched_variable = "PARSCOPE_LAUNCHED";
inline constexpr const char* summary_variable = "PARSCOPE_SUMMARY";

// Open MPI starts ranks by way of this shell. It is spelt so that it can be told from the user's, and left unmeasured.
inline constexpr const char* own_shell = "/bin/./bash";

inline constexpr uint64_t default_budget = 400'000;

}  // namespace parscope::channel
