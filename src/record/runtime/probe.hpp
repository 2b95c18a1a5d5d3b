// How a probe hears of the life of threads and of the process. The runtime knows no probe by name.
#pragma once

#include <cstdint>
#include <span>

namespace parscope::runtime {

class LinkedObject;
struct CallSet;
struct Thread;

// Any of these may be null. All are called on the thread concerned. It is aligned so that the compiler leaves no gaps
// between those in the section.
struct alignas(64) Probe {
    void (*begin_process)();  // also in a forked child, where the probe must forget its parent's threads
    void (*begin_thread)(Thread&);
    void (*end_thread)(Thread&);  // also for the thread that ends the process
    void (*end_process)();        // after `end_thread`, perhaps in a signal handler
    void (*control)(Thread&, int level, uintptr_t next_argument, uint64_t caller);  // MPI_Pcontrol, from a CodeAddress
    void (*restrict_calls)(const CallSet& refused);  // just before a seccomp filter, and again if that fails

    // For each program and library, before its constructors and perhaps before `begin_process`. The loader's list is
    // locked.
    void (*note_object)(const LinkedObject&);

    // For each `getenv` of the program's, with the value that it has found and the code that asks. What it returns is
    // given instead, unless that is null. It may be called at any moment.
    const char* (*answer_variable)(const char* name, const char* value, const void* asker);
};

#define PARSCOPE_PROBE(...) \
    [[gnu::used, gnu::section("parscope_probes")]] constinit ::parscope::runtime::Probe probe_hooks { __VA_ARGS__ }

std::span<const Probe> probes();

}  // namespace parscope::runtime
