// What the runtime keeps for each thread of the program.
#pragma once

#include "runtime/log.hpp"
#include "runtime/polls.hpp"
#include "runtime/unwind/unwind.hpp"

namespace parscope::runtime {

// Never freed: a later thread takes it over, with its buffers.
struct Thread {
    uintptr_t call_frame = 0;  // where on the stack the MPI call in progress is, or 0
    channel::Lane* lane = nullptr;
    void* mpi = nullptr;  // the probes' own
    void* sampler = nullptr;
    Ticks callback_ticks = 0;  // in calls that the call in progress has led the program to make
    Streak streak;
    Log log;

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

// In a forked child, before `begin_thread`.
void forget_threads();

}  // namespace parscope::runtime
