// What a scheduler gave the job, by the variables that its processes had, and that scheduler's options for asking.
#pragma once

#include "analysis/overview/overview.hpp"
#include "schema/regions.hpp"

namespace parscope::analysis {

enum class Scheduler : uint8_t { none, slurm, pbs, torque, lsf, flux };

// What the scheduler does not tell is absent.
struct Allocation {
    Scheduler scheduler = Scheduler::none;
    std::string job;  // its number
    int nodes = 0;    // at least those of the run
    std::optional<int> cpus;
    std::optional<int> gpus;
    std::optional<double> node_bytes;
    bool has_memory_per_cpu = false;
    double seconds_before = 0;  // from the job's start to the command's
    std::optional<double> time_limit;
};

Allocation allocation_of(const Run& run);
bool is_under_slurm(const Run& run);

// The one that was learnt last. Null if none is known.
using TimeLimit = model::Row<schema::TimeLimit>;
const TimeLimit* scheduler_limit(const Run& run);
Nanoseconds end_of_limit(const TimeLimit& limit);

// From Slurm's "16(x2),8".
std::optional<int> summed_cpus(const std::string& list);

// Where the next job is to run.
struct Layout {
    int nodes = 1;
    int tasks = 1;
    int tasks_a_node = 1;
    int threads_a_task = 1;
    bool has_hardware_threads = false;  // which are not wanted in place of cores

    int cores_a_node() const { return tasks_a_node * threads_a_task; }
};

// Each is empty without a scheduler, or if that has no such option. One that holds only with the layout begins with
// the options for that.
std::string cores_option(const Allocation& allocation, const Layout& layout);
std::string memory_option(const Allocation& allocation, const Layout& layout, int64_t mebibytes_a_node);
std::string time_option(const Allocation& allocation, int64_t minutes);
std::string gpus_option(const Allocation& allocation, int gpus_a_node);

}  // namespace parscope::analysis
