// What the MPI probe keeps for each thread, and for each place that the thread calls from.
#pragma once

#include "probes/mpi/library.hpp"
#include "probes/mpi/origin.hpp"
#include "runtime/flat_map.hpp"
#include "runtime/site.hpp"
#include "runtime/thread.hpp"

namespace parscope::mpi {

// Never freed, so that a pending request can point to it.
struct CallSite {
    Behaviour* behave;
    void* next;
    const Function* function;
    Entry entry;
    Origin origin;  // it decides whether a call inside another is counted
    channel::CodeAddress caller;
    runtime::PollPace pace;
    runtime::Site counters;
};

// Memory for one call's copies of its arguments.
struct Scratch {
    char* bytes = nullptr;
    size_t size = 0;
};

// Grows when a datatype is freed, since its handle may then come to mean another.
[[gnu::visibility("hidden")]] extern constinit std::atomic<uint32_t> freed_types;

struct Caller {
    runtime::FlatMap<CallSite*> by_return_address;
    uint32_t unloads = 0;  // when that table was last known to be right
    CallSite* in_progress = nullptr;
    Scratch scratch;

    struct KnownType {
        Word handle;
        uint64_t size;
        uint32_t freed_types;
    } types[16] = {};

    runtime::FlatMap<CallSite*> by_code_address;
    uint16_t thread_number = 0;

    // Only for a type that MPI has just accepted. Beside a count of 0 it may have accepted anything.
    [[gnu::always_inline]] uint64_t bytes_of(int64_t count, Word type) {
        if (count <= 0) return 0;
        type = as_handle(type);
        KnownType& known = types[(type * 0x9e3779b97f4a7c15) >> 60];
        const uint32_t freed = freed_types.load(std::memory_order_relaxed);
        if (known.handle != type || known.freed_types != freed) [[unlikely]] {
            int64_t size = 0;
            ask(Id::MPI_Type_size_x, type, &size);
            known = {type, size < 0 ? 0 : static_cast<uint64_t>(size), freed};
        }
        return static_cast<uint64_t>(count) * known.size;
    }
};

inline Caller& caller_of(runtime::Thread& thread) { return *static_cast<Caller*>(thread.mpi); }

}  // namespace parscope::mpi
