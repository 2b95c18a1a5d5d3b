// How a job ended, and where its wall time went.
#pragma once

#include <set>

#include "schema/losses.hpp"
#include "store/model/run.hpp"

namespace parscope::analysis {

using model::Process;
using model::Range;
using model::Run;

enum class Status { running, finished, failed, killed };
const char* name_of(Status status);

// What a rank is to a pool: see threads/worker_groups.hpp.
enum class ProcessRole : uint8_t { rank, worker, parent, helper, launcher };

// One rank between MPI_Init and MPI_Finalize, within the run's range.
struct RankTime {
    const Process* process = nullptr;
    model::SelectedRange span;
    uint32_t thread = 0;  // the one that is in MPI longest, which stands for the rank
    Nanoseconds in_mpi = 0;
    bool has_untimed_polls = false;
    Nanoseconds in_files = 0;  // that thread's, outside MPI

    // Outside both: see off_cpu.hpp. They are 0 in a run that did not measure them.
    bool has_off_cpu = false;
    bool is_off_cpu_estimated = false;
    Nanoseconds blocked = 0;
    Nanoseconds queued = 0;
    Nanoseconds gpu_wait = 0;

    ProcessRole role = ProcessRole::rank;
    bool is_counted = true;  // in the job's sums of time. One that only waits for a pool is not

    // All that is outside MPI.
    Nanoseconds computing() const { return span.length() - in_mpi; }

    // The part of that in which it, its files or its GPU were at work.
    Nanoseconds useful() const { return computing() - blocked - queued; }

    // The summary's `compute_s`.
    Nanoseconds on_cpu() const { return useful() - in_files - gpu_wait; }
};

// Processes that work side by side without MPI. They are given by their places in `Overview::ranks`.
struct WorkerGroup {
    std::vector<std::vector<size_t>> slots;  // those of each follow one another
    std::optional<size_t> parent;
    Range span;
    bool is_launched = false;  // they are a launcher's ranks, and no pool
};

struct Overview {
    Status status = Status::running;
    bool is_status_known = true;  // other tools record at most the exit codes
    std::optional<int> exit_code;
    std::string ending;  // why it did not finish, in words

    Nanoseconds wall = 0;
    Nanoseconds span = 0;               // from the first MPI call to the last, or else the wall time
    std::optional<Nanoseconds> launch;  // these three add up to `wall`, where MPI's start and end are known
    std::optional<Nanoseconds> mpi_span;
    std::optional<Nanoseconds> exit;

    std::vector<RankTime> ranks;  // by world and rank
    std::vector<WorkerGroup> groups;
    bool mpi_is_unmeasured = false;
};

Overview overview_of(const Run& run);

// Whether every rank of every world was measured.
bool has_all_ranks(const Run& run);

// From the return of MPI_Init to the start of MPI_Finalize or MPI_Abort. It is all time for a process without MPI.
Range time_with_mpi(const Process& process);

// A sum of calls' times, with the parts in the run's range of those that were in progress at its ends. Such calls
// began at `open_at_start` and `open_at_end`.
Nanoseconds with_open_calls(const Process& process, Nanoseconds time, std::optional<Nanoseconds> open_at_start,
                            std::optional<Nanoseconds> open_at_end);

// Whether a counter holds time inside MPI, other than that of starting and ending it.
bool is_mpi_time(const Run& run, const model::Counter& counter);

// Those that the run called to start or end MPI.
std::set<std::string> start_and_end_functions(const Run& run);

// Its time in files, over its span. There is at least one entry.
std::vector<model::RunningTotal> file_history(const RankTime& rank);

uint64_t loss_of(const Process& process, schema::Loss loss);

}  // namespace parscope::analysis
