// What the MPI probe keeps for each thread, and for each place that the thread calls from.
#pragma once

#include <array>

#include "record/probes/mpi/known_array.hpp"
#include "record/probes/mpi/library.hpp"
#include "record/probes/mpi/origin.hpp"
#include "record/probes/mpi/python_binding.hpp"
#include "record/runtime/flat_map.hpp"
#include "record/runtime/frame_shape.hpp"
#include "record/runtime/site.hpp"
#include "record/runtime/stepping.hpp"
#include "record/runtime/thread.hpp"
#include "record/runtime/turns.hpp"

namespace parscope::mpi {

using runtime::callers_frame;
using runtime::Frame;
using runtime::FrameShape;

// Grows when a datatype is freed, since its handle may then come to mean another.
[[gnu::visibility("hidden")]] extern constinit std::atomic<uint32_t> freed_types;

// The size of the datatype that was last asked about.
class KnownType {
public:
    // Only for a type that MPI has just accepted. Beside a count of 0 it may have accepted anything.
    [[gnu::always_inline]] uint64_t bytes_of(int64_t count, Word type) {
        if (count <= 0) [[unlikely]]
            return 0;
        if (handle_ != type || freed_types_ != freed_types.load(std::memory_order_relaxed)) [[unlikely]]
            learn(type);
        return static_cast<uint64_t>(count) * size_;
    }

    // For any type, without asking MPI.
    bool is_surely_at_most(uint64_t bytes, int64_t count, Word type) const {
        return handle_ == type && freed_types_ == freed_types.load(std::memory_order_relaxed) &&
               static_cast<uint64_t>(count) <= bytes && size_ <= bytes && count * size_ <= bytes;
    }

private:
    [[gnu::noinline]] void learn(Word type) {
        int64_t size = 0;
        freed_types_ = freed_types.load(std::memory_order_relaxed);
        ask(Id::MPI_Type_size_x, type, &size);
        handle_ = type;
        size_ = size < 0 ? 0 : size;
    }

    Word handle_ = 0;
    uint64_t size_ = 0;
    uint32_t freed_types_ = 0;
};

// A frame of a binding's, on the way out to the program.
struct Passage {
    uintptr_t return_address;
    FrameShape shape;
};

// Never freed, so that a pending request can point to it.
struct CallSite {
    Behaviour* behave;
    void* next;
    const Function* function;
    EntryPoint entry;
    Origin origin;  // it decides whether a call inside another is counted
    uint16_t tool;  // the module of another tool whose function is called, or 0
    channel::CodeAddress caller;
    runtime::Stride stride;       // of a local call
    Passage binding;              // of a site in a binding: the frame that makes the call
    runtime::Turns::Event event;  // it has a name if steps are found by it
    runtime::PollPace pace;
    KnownType type;
    KnownArray source;
    KnownArray target;
    runtime::Site counters;
    MethodName method;
};

// Memory for one call's copies of its arguments: the handles of its requests, their statuses, and the requests.
struct Scratch {
    char* bytes = nullptr;
    size_t size = 0;

    // The program's handles, and how many of them want their statuses copied here as they are freed.
    Word handles = 0;
    size_t watched = 0;

    char* status(size_t count, size_t index) const { return bytes + count * sizeof(Word) + index * abi.status_size; }
};

// One return address on the way from parscope out through a binding.
struct Hop {
    CallSite* site;    // where the way ends, in the program
    FrameShape shape;  // else how to go on
    bool is_known;
};

struct LastTest {
    uint64_t key = 0;
    CallSite* site = nullptr;
};

struct Caller {
    LastTest last_test;  // from the next table, whose search is slow beside a poll
    runtime::FlatMap<CallSite*> by_return_address;
    runtime::FlatMap<Hop> hops;  // by a hash of the return addresses so far
    uint32_t unloads = 0;        // when those two were last known to be right
    CallSite* in_progress = nullptr;
    runtime::Turns turns;
    Scratch scratch;
    runtime::FlatMap<CallSite*> by_code_address;
    uint16_t thread_number = 0;
    int handled_error = 0;  // what an error handler was given in the call in progress
    ThreadArrays* arrays = nullptr;
    runtime::Allowance allowance{schema::Loss::stepped_down_mpi, 2};  // for local calls
};

inline Caller& caller_of(runtime::Thread& thread) { return *static_cast<Caller*>(thread.mpi); }

// For a local call that has returned, and was not timed.
[[gnu::always_inline]] inline void count_untimed(runtime::Thread& thread, CallSite& site) {
    site.stride.skip();
    if (thread.callback_ticks != 0) [[unlikely]] {
        thread.callback_ticks = 0;
        caller_of(thread).handled_error = 0;
    }
    site.counters.count_untimed(1, 0);
}

}  // namespace parscope::mpi
