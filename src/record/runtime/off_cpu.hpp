// Accounts for a thread's time off the CPU. Calls that block are timed (blocking.hpp). The rest is found by reading the
// thread's CPU clock at each sample: what the wall clock has gained on it since, and no call explains, was spent
// waiting for a CPU or in a call that nobody saw.
//
// The leading thread stands for the process, and the others are its workers. Their samples say for how much of its
// blocked time the process was busy all the same. All here may be called in a signal handler.
#pragma once

#include "record/runtime/call_stack.hpp"
#include "record/runtime/thread.hpp"
#include "schema/blocking.hpp"

namespace parscope::runtime {

using BlockingMetrics = schema::InProcess<schema::BlockingCall>;

// A thread's clocks and counts at one moment.
struct Reading {
    Ticks time = 0;
    Nanoseconds wall = 0;
    Nanoseconds cpu = 0;
    int64_t voluntary_switches = 0;
    int64_t forced_switches = 0;
    Ticks in_mpi = 0;
};

struct Blocker;

// What is kept for each thread. Never freed.
struct OffCpu {
    Reading last;
    Ticks blocked = 0;  // these four since that reading
    Ticks in_files_or_gpu = 0;
    int64_t blocking_calls = 0;
    Ticks unclaimed = 0;   // of a worker's busy time
    int64_t carried = 0;   // ticks that the estimates so far are short of what the samples say
    bool is_busy = false;  // in this bookkeeping, which a signal handler must then leave alone
    bool is_in_cuda = false;

    // The blocking call in progress.
    const Blocker* blocker = nullptr;
    Series<schema::BlockingCall> call;
    bool has_stack = false;
    Ticks since = 0;
    uintptr_t frame = 0;

    uint32_t brief_calls = 0;  // in a row
    Ticks unplaced_file_time = 0;
    Ticks next_unwinding = 0;
    Retracer retracer;
    FlatMap<RecordId> calls;
    FlatMap<RecordId> callers;
    uint64_t* frames = nullptr;
};

struct ProcessOffCpu {
    std::atomic<Thread*> leader{nullptr};
    std::atomic<BlockingMetrics*> leaders_call{nullptr};
    Series<schema::OffCpu> series;
    Series<schema::OffCpu> with_mpi;
    std::atomic<Ticks> claimed_until{0};
    std::atomic<uint32_t> threads{0};
    std::atomic<uint32_t> stack_series{0};
    Ticks ten_microseconds = 0;
};
[[gnu::visibility("hidden")]] extern constinit ProcessOffCpu process_off_cpu;

// The calling thread's, or 0 if it is not measured.
[[gnu::visibility("hidden")]] constinit inline thread_local int measured_tid = 0;

// Marks a scope as that bookkeeping.
class Bookkeeping {
public:
    explicit Bookkeeping(OffCpu& state) : state_(state) {
        state_.is_busy = true;
        std::atomic_signal_fence(std::memory_order_seq_cst);
    }
    Bookkeeping(const Bookkeeping&) = delete;
    Bookkeeping& operator=(const Bookkeeping&) = delete;
    ~Bookkeeping() {
        std::atomic_signal_fence(std::memory_order_seq_cst);
        state_.is_busy = false;
    }

private:
    KeepErrno errno_;
    OffCpu& state_;
};

inline bool is_leading(const Thread& thread) {
    return process_off_cpu.leader.load(std::memory_order_relaxed) == &thread;
}

// After the probes have begun the thread, and before they end it, since they may wait for the collector.
void begin_off_cpu(Thread& thread);
void end_off_cpu(Thread& thread);

// In a forked child.
void forget_off_cpu();

// Once MPI has started, and as it is about to end.
void follow_mpi_span(Thread& thread);

// For a sample of this stack, with that stack pointer.
void read_at_sample(Thread& thread, std::span<const CodeAddress> frames, uintptr_t interrupted_at);

// At the end of a sample that began at `since`. It leaves out what the sampler has waited for the kernel or the
// collector.
void skip_own_wait(Thread& thread, Ticks since);

// Likewise after other work of parscope's that may have waited, on any thread.
void skip_own_work(Ticks since);

// How much of the call that has just taken `duration` the thread slept through. It counts that as blocked.
Ticks read_after_call(Thread& thread, Ticks duration);

// Before such a call. One that was taken to block may have returned at once, which would hide this one's sleep.
void read_before_call(Thread& thread);

// Around a call of CUDA. `waited` is its time if it synchronises or copies.
void enter_cuda(Thread& thread);
void leave_cuda(Thread& thread, Ticks waited);

}  // namespace parscope::runtime
