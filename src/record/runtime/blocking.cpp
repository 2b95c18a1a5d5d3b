#include "record/runtime/blocking.hpp"

#include <linux/futex.h>

#include "record/runtime/off_cpu.hpp"
#include "record/runtime/python_frames.hpp"
#include "record/runtime/spin_lock.hpp"
#include "record/runtime/system_calls.hpp"

namespace parscope::runtime {
namespace {

using CallSeries = Series<schema::BlockingCall>;

constexpr size_t max_frames = 256;
constexpr std::string_view kind_names[] = {"sleep", "lock", "condition", "socket", "child", "file", "gil"};

// After this many brief calls in a row, the stack is taken only once a call has proved long.
constexpr uint32_t max_brief_calls = 16;

uint64_t key_of(const Thread& thread, const Blocker& blocker, std::span<const uint64_t> frames, uint64_t variant) {
    const uint64_t flags = (is_leading(thread) ? 1 : 0) + (process_off_cpu.series->is_with_mpi != 0 ? 2 : 0);
    return channel::mix(variant * 4 + flags, hash_of_frames(reinterpret_cast<uintptr_t>(&blocker), frames)) | 1;
}

[[gnu::noinline]] RecordId located_series(Thread& thread, const Blocker& blocker, std::span<const CodeAddress> stack,
                                          bool is_whole) {
    OffCpu& state = *thread.off_cpu;
    const uint64_t key = key_of(thread, blocker, stack, 0);
    if (const RecordId* known = state.calls.find(key)) return *known;
    if (!stack.empty() && process_off_cpu.stack_series >= max_stack_series)
        return located_series(thread, blocker, {}, false);
    if (locks_held != 0) return 0;
    on_own_stack([&] {
        const uint32_t known_callers = state.callers.size();
        const CallSeries series = add_series<schema::BlockingCall>(
            {.labels = {.function = blocker.name, .kind = kind_names[static_cast<int>(blocker.kind)]},
             .thread = thread.number,
             .parent = stack.empty() ? 0 : share_callers<schema::BlockingCaller>(state.callers, stack.subspan(1)),
             .place = stack.empty() ? 0 : stack[0]});
        process_off_cpu.stack_series += state.callers.size() - known_callers + 1;
        series->is_whole = is_whole ? 1 : 0;
        series->is_leading = is_leading(thread) ? 1 : 0;
        series->is_with_mpi = process_off_cpu.series->is_with_mpi;
        if (RecordId* kept = state.calls.insert(key)) *kept = series.id;
    });
    const RecordId* made = state.calls.find(key);
    return made != nullptr ? *made : 0;
}

// CPython's only condition variables are those of the GIL. A program's own locks and events are semaphores.
const Blocker& as_called_from(CodeAddress caller, const Blocker& blocker) {
    static constexpr Blocker at_gil[] = {{"pthread_cond_timedwait", Blocker::Kind::gil},
                                         {"pthread_cond_wait", Blocker::Kind::gil}};
    for (const Blocker& each : at_gil)
        if (std::string_view(blocker.name) == each.name && is_interpreters(caller)) return each;
    return blocker;
}

[[gnu::noinline]] RecordId unwound_series(Thread& thread, const Blocker& blocker) {
    const auto is_own = [own = locate_code(reinterpret_cast<uintptr_t>(&unwound_series))](CodeAddress frame) {
        return frame >> module_shift == own >> module_shift;
    };
    uint64_t* const frames = thread.off_cpu->frames;
    const Unwound unwound = unwind_here(thread.stack, frames, max_frames, nullptr);
    uint64_t* const end = frames + unwound.frames;
    uint64_t* const first = std::find_if_not(frames, end, is_own);
    const Blocker& meant = first != end ? as_called_from(*first, blocker) : blocker;
    const Unwound stack = add_python_frames({first, frames + max_frames},
                                            {static_cast<size_t>(end - first), unwound.whole}, Reads::checked);
    return located_series(thread, meant, {first, stack.frames}, stack.whole);
}

// The unwinder takes microseconds, so it is asked once for each stack that the retracer can tell from the others. Where
// that cannot walk, it is asked at a bounded rate, and the calls in between go to the function's latest stack.
[[gnu::noinline]] CallSeries series_here(Thread& thread, const Blocker& blocker) {
    OffCpu& state = *thread.off_cpu;
    if (locks_held != 0) return series_of<schema::BlockingCall>(located_series(thread, blocker, {}, false));
    if (state.frames == nullptr)
        on_own_stack([&] { state.frames = static_cast<uint64_t*>(allocate(max_frames * sizeof(uint64_t))); });
    if (state.frames == nullptr) return {};
    state.retracer.forget_if_stale();
    const Frame frame = callers_frame();
    const bool can_walk = Retracer::can_walk(frame, thread.stack);
    const std::span frames =
        can_walk ? state.retracer.walk(frame, thread.stack, {state.frames, max_frames}) : std::span<uint64_t>();
    const uint64_t in_python = has_python() ? hash_of_python_frames(max_frames, Reads::checked) << 8 : 0;
    const uint64_t key = key_of(thread, blocker, frames, in_python + state.retracer.unloads_seen() + 1);
    if (const RecordId* known = state.calls.find(key); known != nullptr && (can_walk || ticks() < state.next_unwinding))
        return series_of<schema::BlockingCall>(*known);
    const bool has_room = process_off_cpu.stack_series < max_stack_series;
    RecordId id = 0;
    on_own_stack([&] {
        id = has_room || !can_walk ? unwound_series(thread, blocker) : located_series(thread, blocker, {}, false);
    });
    state.next_unwinding = ticks() + process_off_cpu.ten_microseconds * 20;
    if (RecordId* kept = state.calls.size() < 4 * max_stack_series ? state.calls.insert(key) : nullptr) *kept = id;
    return series_of<schema::BlockingCall>(id);
}

void add_call(Thread& thread, CallSeries series, Ticks end, Ticks time) {
    series->calls++;
    series->time += time;
    if (series->first == 0) series->first = end - time;
    series->last = end;
    if (time >= process_off_cpu.ten_microseconds * 100 && is_leading(thread) && series.id != 0 &&
        thread.spans.add(series.id, schema::BlockingCall::Span::blocked, end - time, end))
        series->logged += time;
}

// Null while the thread's calls are not the program's, or their time has another name.
Thread* thread_to_time() {
    Thread* thread = current_thread;
    if (thread == nullptr || measured_tid == 0 || thread->call_frame != 0 || own_work != 0) return nullptr;
    const bool is_in_file_call = thread->files.since != nullptr && *thread->files.since != 0;
    return thread->off_cpu->is_busy || thread->off_cpu->is_in_cuda || is_in_file_call || has_lost_clocks ? nullptr
                                                                                                         : thread;
}

}  // namespace

[[gnu::noinline]] bool enter_blocking_call(const Blocker& blocker) {
    Thread* thread = thread_to_time();
    if (thread == nullptr) return false;
    OffCpu& state = *thread->off_cpu;
    const auto frame = reinterpret_cast<uintptr_t>(__builtin_frame_address(0));
    // Further down the stack it is a part of that call, or of a handler that has interrupted it.
    if (state.since != 0 && frame < state.frame) return false;
    if (state.since != 0) leave_blocking_call();
    const Bookkeeping bookkeeping(state);
    if (blocker.blocks != Blocker::Blocks::surely) read_before_call(*thread);
    state.blocker = &blocker;
    state.frame = frame;
    state.has_stack = blocker.blocks == Blocker::Blocks::surely ||
                      (blocker.blocks == Blocker::Blocks::often && state.brief_calls < max_brief_calls);
    state.call = state.has_stack ? series_here(*thread, blocker)
                                 : series_of<schema::BlockingCall>(located_series(*thread, blocker, {}, false));
    state.call->since = state.since = ticks();
    if (is_leading(*thread)) {
        process_off_cpu.series->since = state.since;
        process_off_cpu.leaders_call.store(state.call.metrics, std::memory_order_relaxed);
    }
    return true;
}

[[gnu::noinline]] void leave_blocking_call() {
    Thread* thread = current_thread;
    if (thread == nullptr || thread->off_cpu == nullptr || thread->off_cpu->since == 0 || thread->off_cpu->is_busy)
        return;
    OffCpu& state = *thread->off_cpu;
    const Bookkeeping bookkeeping(state);
    const Ticks end = std::max(ticks(), state.since);
    Ticks time = end - std::exchange(state.since, {});
    const bool was_leading = is_leading(*thread);
    if (was_leading) process_off_cpu.leaders_call.store(nullptr, std::memory_order_relaxed);
    if (state.blocker->blocks == Blocker::Blocks::surely) {
        state.blocked += time;
        state.blocking_calls++;
    } else {
        time = time < process_off_cpu.ten_microseconds ? Ticks(0) : read_after_call(*thread, time);
        if (state.blocker->blocks == Blocker::Blocks::often)
            state.brief_calls = time == 0 ? std::min(state.brief_calls + 1, max_brief_calls) : 0;
    }
    const CallSeries series = state.has_stack || time == 0 ? state.call : series_here(*thread, *state.blocker);
    state.call->since = 0;
    if (was_leading) {
        process_off_cpu.series->since = 0;
        process_off_cpu.series->blocked += time;
        process_off_cpu.series->active = end;
    } else if (state.blocker->kind == Blocker::Kind::lock) {
        add_atomically(process_off_cpu.series->workers_locked, time);
    }
    if (time != 0) add_call(*thread, series, end, time);
}

void note_file_time(Ticks duration) {
    static constexpr Blocker file_call{"(file I/O)", Blocker::Kind::file};
    Thread* thread = thread_to_time();
    if (thread == nullptr || thread->off_cpu->since != 0) return;
    OffCpu& state = *thread->off_cpu;
    state.in_files_or_gpu += duration;
    state.unplaced_file_time += duration;
    if (state.unplaced_file_time < process_off_cpu.ten_microseconds * 100) return;
    const Bookkeeping bookkeeping(state);
    // The frames of the file's call have taken most of what parscope may of the program's stack.
    on_own_stack([&] {
        add_call(*thread, series_here(*thread, file_call), ticks(), std::exchange(state.unplaced_file_time, {}));
    });
}

extern "C" {

extern long (*parscope_next_syscall)(long, ...);

// The program's `syscall` leads here. That is how C++'s futures and atomics, Rust and TBB wait.
[[gnu::used]] long parscope_intercept_futex(long call, long word, long operation, long value, long timeout, long other,
                                            long bits) {
    static constexpr Blocker futex{"futex", Blocker::Kind::condition};
    const int command = static_cast<int>(operation) & FUTEX_CMD_MASK;
    const bool is_timed = (command == FUTEX_WAIT || command == FUTEX_WAIT_BITSET) && enter_blocking_call(futex);
    const long result = parscope_next_syscall(call, word, operation, value, timeout, other, bits);
    if (is_timed) leave_blocking_call();
    asm volatile("");  // a tail call might write back a last argument that the caller never gave
    return result;
}
}

}  // namespace parscope::runtime
