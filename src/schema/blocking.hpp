// The record types of time off the CPU.
#pragma once

#include "schema/record.hpp"

namespace parscope::schema {

// How the files of some libraries begin. The threads of the last two spin while they have no work.
inline constexpr std::array<std::string_view, 5> libc_files = {"libc.", "libc-", "libpthread", "[vdso]",
                                                               "libparscope.so"};
inline constexpr std::array<std::string_view, 5> openmp_files = {"libgomp", "libomp.", "libomp-", "libiomp",
                                                                 "libnvomp"};
inline constexpr std::array<std::string_view, 5> blas_files = {"libopenblas", "libscipy_openblas", "libblas.",
                                                               "libblis", "libflexiblas_openblas"};

// Those of MPI, its networks and CUDA, whose own threads serve the program's.
inline constexpr std::array<std::string_view, 9> service_files = {
    "libmpi", "libopen-pal", "libopen-rte", "libpmix", "libuc", "libfabric", "libpsm", "libcuda.", "libnccl"};

// clang-format off
PARSCOPE_RECORD(OffCpu, "off-cpu", of_process | with_history,
    "The time off the CPU, outside MPI and file calls, of the process's leading thread: the one that is in MPI longest, "
    "or else the main one. Its other threads are its workers. A new series begins when MPI has started.",
    (), (),
    ((Duration, blocked, "In the calls of `blocking-call`"),
     (Moment, since, "When such a call in progress began"),
     (Duration, covered, "The part of those, by the samples, in which a worker was busy"),
     (Duration, preempted, "Elsewhere, between two readings with no other voluntary switch"),
     (Duration, switched, "Elsewhere, between two readings with one"),
     (Duration, switched_covered, "The part of that in which a worker was busy"),
     (Length, beside, "For how long a worker has been busy since the last reading, outside those calls"),
     (Moment, active, "The last reading, or the end of the last such call"),
     (Duration, doubt, "How much may have been on either side of the edge of an MPI or file call"),
     (Duration, gpu_wait, "In calls of CUDA that synchronise or copy, on the CPU or not"),
     (Duration, workers_busy, "The workers' time outside MPI, neither blocked nor spinning"),
     (Duration, workers_preempted, "The part of that without a CPU"),
     (Duration, workers_locked, "Their time at locks"),
     (Flag, is_with_mpi, "It lasts from the start of MPI to its end")));

PARSCOPE_RECORD(BlockingCall, "blocking-call", of_process,
    "One thread's calls outside MPI of a function that blocks, from one stack. Its location is the innermost frame, and "
    "its parent is that one's caller. The leading thread's calls of 1 ms or more are spans.",
    (blocked),
    ((function, "Its name"),
     (kind, "`sleep`, `lock`, `condition`, `socket` or `child`; or `file`, for a sample of the time in `file-time`")),
    ((Count, calls, "Those that blocked"),
     (Duration, time, "For how long"),
     (Duration, logged, "The part of that which is in spans"),
     (Duration, covered, "As in `off-cpu`"),
     (Moment, first, "When the first began"),
     (Moment, last, "When the last ended"),
     (Moment, since, "When the one in progress began"),
     (Flag, is_whole, "The stack reaches the thread's start"),
     (Flag, is_leading, "The thread was the leading one"),
     (Flag, is_with_mpi, "MPI was running")));

PARSCOPE_RECORD(BlockingCaller, "blocking-caller", of_process,
    "A further caller of a function that blocks. Its parent is its own caller.",
    (), (), ());

PARSCOPE_RECORD(Asleep, "asleep", of_process, "Whether the kernel has the main thread neither running nor ready to run.",
    (), (),
    ((Moment, since, "When the collector first found it so, if it has not run since"),
     (Moment, seen, "When it last did")));
// clang-format on

}  // namespace parscope::schema
