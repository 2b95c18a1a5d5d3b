// What the runtime keeps for each thread of the program.
#pragma once

#include "record/runtime/log.hpp"
#include "record/runtime/polls.hpp"
#include "record/runtime/spans.hpp"
#include "record/runtime/unwind/unwind.hpp"

namespace parscope::runtime {

struct OffCpu;

// What the probe of files and the others tell each other.
struct FileTime {
    Ticks ticks = 0;          // in file calls; inside MPI, also with an asynchronous one under way
    uint64_t read_bytes = 0;  // these two inside MPI only
    uint64_t written_bytes = 0;
    int64_t* known_read = nullptr;  // bytes of the kernel's account that are explained, such as parscope's own
    const Ticks* since = nullptr;   // when the file call in progress outside MPI began, or 0
    bool logs_all = false;          // set during an MPI-IO call that is to be logged whole; cleared if a span is lost
};

// Never freed: a later thread takes it over, with its buffers.
struct Thread {
    uintptr_t call_frame = 0;  // where on the stack the MPI call in progress is, or 0
    channel::Lane* lane = nullptr;
    void* mpi = nullptr;  // the probes' own
    void* sampler = nullptr;
    Ticks callback_ticks = 0;  // in calls that the call in progress has led the program to make
    Ticks mpi_ticks = 0;       // in all its MPI calls that have returned, and those of the threads that had this before
    Streak streak;
    Log log;

    void* io = nullptr;  // more probes' own
    void* heap = nullptr;
    void* regions = nullptr;
    void* math = nullptr;
    void* openmp = nullptr;
    void* cuda = nullptr;
    Spans spans;
    FileTime files;
    OffCpu* off_cpu = nullptr;

    uint16_t number = 0;
    RecordId described = 0;
    StackBounds stack;
    Thread* next_spare = nullptr;

    // Logs what has only been counted so far.
    void flush_log();
};

[[gnu::visibility("hidden")]] extern constinit thread_local Thread* current_thread;

// The calling thread's, made if need be. Null while the process is not measured.
Thread* begin_thread();

// Writes the calling thread's CPU time into its record.
void note_cpu_time(const Thread& thread);

// Likewise how long it has waited for a CPU. The collector's last snapshot of that may be seconds old.
void note_queued_time(const Thread& thread);

// In a forked child, before `begin_thread`.
void forget_threads();

}  // namespace parscope::runtime
