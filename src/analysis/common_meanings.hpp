// The meanings of the columns that tables of several topics have.
#pragma once

#include "analysis/table/meanings.hpp"

namespace parscope::meanings {

using table::ColumnMeaning;

inline constexpr ColumnMeaning node{"node", "text", "The node's host name, or what `PARSCOPE_NODE` gave it."};
inline constexpr ColumnMeaning world{
    "world", "id",
    "The MPI job, counted from 0. A script may start several, and a job may spawn others. Each has its own ranks."};
inline constexpr ColumnMeaning rank{
    "rank", "id",
    "The rank in `MPI_COMM_WORLD`. Without MPI it is the launcher's, or else the process's place in the order of "
    "starting. A rank's children count under it, and a launcher has none."};
inline constexpr ColumnMeaning thread{"thread", "id", "The thread's number in its process. The main thread is 0."};

// What --by adds.
inline constexpr ColumnMeaning places[] = {node, world, rank, thread};

inline constexpr ColumnMeaning spread[] = {
    {"min_s", "seconds", "The least time of any rank. A rank without such a row counts as 0."},
    {"mean_s", "seconds", "The mean over the ranks."},
    {"max_s", "seconds", "The greatest time of any rank. Far above `mean_s`, it shows load imbalance."},
    {"max_rank", "id", "The rank that has the greatest."}};

// What takes the place of those times with --sample-on.
inline constexpr ColumnMeaning spread_of_events[] = {
    {"min_events", "count", "With `--sample-on`, the counter's events in place of `min_s`."},
    {"mean_events", "number", "The same in place of `mean_s`."},
    {"max_events", "count", "The same in place of `max_s`."}};

// What --steps and --region add.
inline constexpr ColumnMeaning selection_flags[] = {
    {"estimated", "flag", "The row's amounts are estimates, because what the log lacks was shared out by time."},
    {"cpu_estimated", "flag", "Its CPU times are estimates, and its other amounts exact."}};

inline constexpr ColumnMeaning function{"function", "text", "The function, named as in the table `functions`."};
inline constexpr ColumnMeaning module{"module", "text",
                                      "The program, library or Python file that holds the code, or `[generated]`. It "
                                      "is null for MPI calls and for the overhead of measuring."};
inline constexpr ColumnMeaning label{"label", "text",
                                     "For a function without a name, what its stacks say of it, such as `code in "
                                     "MatSolve`. It ends in \"and others\" where that caller has under 90% of the "
                                     "samples, or not all the allocations. It is null for a function with a name."};
inline constexpr ColumnMeaning caller{"caller", "text", "The function that made the call."};
inline constexpr ColumnMeaning file{"file", "text", "The source file. It is null without debug information."};
inline constexpr ColumnMeaning line{"line", "id", "The line in that file."};

inline constexpr ColumnMeaning from_s{"from_s", "seconds", "When the interval begins."};
inline constexpr ColumnMeaning to_s{"to_s", "seconds", "When it ends."};
inline constexpr ColumnMeaning first_s{"first_s", "seconds", "When the first call began."};
inline constexpr ColumnMeaning holding_ranks{"ranks", "text", "The ranks for which the row holds."};

inline constexpr ColumnMeaning wait_estimated{
    "wait_estimated", "flag",
    "The split into waiting and transfer is an estimate, because the log was thinned or only partly read."};
inline constexpr ColumnMeaning logged_waiting_estimated{
    "estimated", "flag", "The time is an estimate, because the log was thinned or only partly read."};
inline constexpr ColumnMeaning off_cpu_estimated{
    "off_cpu_estimated", "flag",
    "`blocked_s` and `queued_s` are estimates for 2% or more of a rank's time. The rank lost its CPU near MPI calls, "
    "or its time was divided as its worker threads' is."};
inline constexpr ColumnMeaning steps_estimated{
    "steps_estimated", "flag", "The steps are a guess: one of them may be several of the program's, or a part of one."};

// One for each of `time_kinds`.
inline constexpr ColumnMeaning time_parts[] = {
    {"compute_s", "seconds",
     "Computation: all the time that is none of the other parts. Spinning on a lock of the program's own is here. In "
     "an imported run it includes file calls."},
    {"wait_s", "seconds",
     "Wait states in MPI: the time that calls would not have taken had their partners been inside MPI. Load imbalance "
     "shows here. It is null if the log is too long to read, until `parscope analyze` has read it."},
    {"transfer_s", "seconds",
     "The rest of the time in MPI calls that communicate. Less latency or more bandwidth shortens only this part. It "
     "is null where `wait_s` is."},
    {"other_mpi_s", "seconds",
     "Time in MPI that is neither: local calls such as `MPI_Wtime`, and calls whose partners the log does not name."},
    {"io_s", "seconds",
     "File I/O: the time in the rank's own file calls, outside MPI. Other threads' file calls are only in the table "
     "`files`."},
    {"blocked_s", "seconds",
     "Time off the CPU by the program's choice, outside MPI and file calls: asleep, or waiting for a lock, a thread, a "
     "socket, a pipe or a child. A rank is blocked only while none of its worker threads is busy. It is null for "
     "imported runs and those of version 0.1, whose `compute_s` holds it and the next two."},
    {"queued_s", "seconds",
     "Time in which the rank was ready to run and had no CPU, outside those calls: another thread had it, a quota was "
     "spent, or the hypervisor took it. Oversubscription and a wrong affinity show here."},
    {"gpu_wait_s", "seconds",
     "Time in calls of CUDA that synchronise or copy, whether they spin or sleep. It is null if a rank's GPU was not "
     "measured."}};

}  // namespace parscope::meanings
