// Adds a file call to its file's metrics, to its thread's, and to the log.
#pragma once

#include <algorithm>
#include <utility>

#include "record/probes/io/files.hpp"
#include "record/probes/io/function.hpp"
#include "record/runtime/blocking.hpp"
#include "record/runtime/stepping.hpp"
#include "record/runtime/thread.hpp"
#include "record/runtime/turns.hpp"

namespace parscope::io {

[[gnu::visibility("hidden")]] extern constinit bool is_measuring;

struct Traffic {
    int64_t read = 0;
    int64_t written = 0;
    int64_t for_reading = 0;  // what finding these out has added since
};
[[gnu::visibility("hidden")]] constinit inline thread_local Traffic traffic_before_state;
[[gnu::visibility("hidden")]] constinit inline Traffic traffic_before_start;  // the main thread's

// A thread's small reads, its small writes or its seeks, in one file.
struct SmallCalls {
    const File* file = nullptr;
    Operation what = {};
    runtime::GuardedStride stride;
};

// What this probe keeps for each thread. Never freed.
struct ThreadState {
    runtime::Series<schema::FileTime> time;
    runtime::Series<schema::FileTraffic> traffic;
    Ticks asynchronous_until = 0;  // how far the time of such requests has been counted
    uint16_t thread = 0;
    uint32_t under_way = 0;  // requests that MPI has submitted
    struct {
        uint64_t function = 0;  // a hash of its name
        runtime::Series<schema::MpiIo> series;
    } later[16];
    runtime::Allowance allowance{schema::Loss::stepped_down_io, 3};
    SmallCalls small_calls[16];
    ThreadState* next = nullptr;
    bool is_path_in_use = false;
    char path[400];
};

[[gnu::always_inline]] inline ThreadState* own_state() {
    return runtime::current_thread == nullptr ? nullptr : static_cast<ThreadState*>(runtime::current_thread->io);
}

// Null while the thread is not measured.
[[gnu::always_inline]] inline schema::InProcess<schema::FileTime>* own_time() {
    ThreadState* state = own_state();
    if (state == nullptr) return nullptr;
    if (state->time.id == 0) [[unlikely]] {
        state->time = runtime::add_series<schema::FileTime>({.thread = state->thread});
        runtime::current_thread->files.since = state->time.id != 0 ? &state->time->since : nullptr;
    }
    return state->time.metrics;
}

// Times a call that may take long, and shows meanwhile that the thread is in it.
template <class Perform>
[[gnu::always_inline]] inline std::pair<Ticks, Ticks> timed(Perform perform) {
    auto* time = own_time();
    Ticks unseen = 0;
    Ticks& since = time == nullptr                            ? unseen
                   : runtime::current_thread->call_frame == 0 ? time->since
                                                              : time->since_in_mpi;
    const Ticks start = since = runtime::ticks();
    perform();
    since = 0;
    return {start, clock::max(runtime::ticks(), start)};
}

// One call that has returned.
struct Done {
    Operation what;
    Ticks start;
    Ticks end;
    int64_t result = 0;  // bytes, or below 0 if it failed
    int descriptor = -1;
    bool holds_thread = true;
    bool is_whole = true;  // else it is only some of a call's time
};

void count(const File& file, const Done& done);

// Null where they are all to be timed.
[[gnu::always_inline]] inline runtime::GuardedStride* stride_for(const File& file, int descriptor, Operation what) {
    ThreadState* const state = own_state();
    if (state == nullptr || file.owner != runtime::current_thread || runtime::current_thread->call_frame != 0)
        return nullptr;
    SmallCalls& calls =
        state->small_calls[(3 * descriptor + std::min(static_cast<int>(what), 2)) % std::size(state->small_calls)];
    if (calls.file != &file || calls.what != what) [[unlikely]]
        calls = {&file, what};
    return &calls.stride;
}

// For the owner of a file: a small call that was not timed, and one that was.
void count_untimed(const File& file, Operation what, int64_t result);
void count_timed(const File& file, const Done& done, runtime::GuardedStride& stride);

// Tells the run of those that were skipped since the last timed one, which the timeline lacks.
void count_unlogged(const File& file, const runtime::GuardedStride& stride);

template <class Perform>
[[gnu::always_inline]] inline int64_t measure_small(const File& file, int descriptor, Operation what,
                                                    runtime::GuardedStride& stride, Perform perform) {
    int64_t result = 0;
    std::pair<Ticks, Ticks> times;
    if (stride.skips()) {
        Ticks& since = own_state()->time->since;
        const Ticks start = since = stride.likely_start();
        result = perform();
        since = 0;
        if (!stride.has_proved_long()) [[likely]] {
            stride.skip();
            count_untimed(file, what, result);
            return result;
        }
        times = {start, runtime::ticks()};
    } else {
        times = timed([&] { result = perform(); });
    }
    count_timed(file, {what, times.first, times.second, result, descriptor}, stride);
    return result;
}

// Time for which the thread stood still for a file.
void count_own_time(Ticks duration);

// Bytes that the kernel has counted for this thread too.
[[gnu::always_inline]] inline void count_known(Operation what, int64_t result) {
    const ThreadState* state = own_state();
    if (result <= 0) return;
    if (state == nullptr) [[unlikely]] {
        (what == Operation::read ? traffic_before_state.read : traffic_before_state.written) += result;
    } else {
        (what == Operation::read ? state->traffic->known_read : state->traffic->known_written) += result;
    }
}

inline constexpr runtime::Blocker stream_read{"read", runtime::Blocker::Kind::socket, runtime::Blocker::Blocks::often};
inline constexpr runtime::Blocker stream_write{"write", runtime::Blocker::Kind::socket,
                                               runtime::Blocker::Blocks::seldom};

// On a pipe, a terminal or a socket, the thread waits for another and not for a file.
template <class Perform>
[[gnu::always_inline]] inline int64_t on_stream(Operation what, Perform perform) {
    return what > Operation::write
               ? perform()
               : runtime::blocking_call(what == Operation::read ? stream_read : stream_write, perform);
}

// Makes a call on a descriptor, and counts it. `perform` returns what `Done::result` is to be.
template <class Perform>
[[gnu::always_inline]] inline int64_t measure(int descriptor, Operation what, Perform perform, int64_t offset = -1,
                                              bool is_small = false) {
    const File* file = file_of(descriptor);
    if (file == nullptr || runtime::own_work != 0) return perform();
    if (file->kind == Kind::other) return on_stream(what, perform);
    int64_t result = 0;
    if (!file->is_timed()) {
        result = on_stream(what, perform);
        count(*file, {what, 0, 0, result, descriptor});
    } else if (runtime::GuardedStride* stride = is_small ? stride_for(*file, descriptor, what) : nullptr) {
        result = measure_small(*file, descriptor, what, *stride, perform);
    } else {
        const auto [start, end] = timed([&] { result = perform(); });
        count(*file, {what, start, end, result, descriptor});
    }
    if (what <= Operation::write && result >= 0) {
        file->metrics->descriptor = descriptor;
        file->metrics->offset = schema::pack_offset(offset, result);
    }
    return result;
}

template <class Perform>
[[gnu::always_inline]] inline int64_t measure_transfer(int descriptor, Operation what, Perform perform,
                                                       int64_t offset = -1, bool is_small = false) {
    const int64_t result = measure(descriptor, what, perform, offset, is_small);
    count_known(what, result);
    // Whole blocks are written when a buffer is full, and say nothing of steps.
    if (what == Operation::write && result > 0 && result % 512 != 0) runtime::count_write(descriptor);
    return result;
}

// The descriptor is forgotten first, since another thread may be given its number before the call returns.
template <class Perform>
int64_t measure_closing(int descriptor, Perform perform) {
    const File* file = known_file(descriptor);
    if (file == nullptr) return perform();
    note_closed(descriptor, descriptor);
    if (!file->is_timed() || runtime::own_work != 0) return perform();
    int64_t result = 0;
    const auto [start, end] = timed([&] { result = perform(); });
    count(*file, {Operation::close, start, end});
    return result;
}

}  // namespace parscope::io
