#include "record/runtime/off_cpu.hpp"

#include "record/clock/floating_point.hpp"
#include "record/runtime/blocking.hpp"
#include "record/runtime/left_off.hpp"
#include "record/runtime/thread_usage.hpp"

namespace parscope::runtime {

constinit ProcessOffCpu process_off_cpu;

namespace {

enum class Occasion : uint8_t { call, sample, spinning_sample, end };

// The scheduler may take the CPU as a system call returns, so the wall clocks are read after the usage.
Reading read_thread_clocks(const Thread& thread, const ThreadUsage& usage = read_thread_usage()) {
    if (usage.cpu == 0) return {};
    Reading now{
        .cpu = usage.cpu, .voluntary_switches = usage.voluntary_switches, .forced_switches = usage.forced_switches};
    now.wall = clock::monotonic();
    now.time = ticks();
    const Ticks entered = thread.lane->now.entered;
    now.in_mpi =
        thread.mpi_ticks + (entered > channel::Now::untimed ? now.time - std::min(entered, now.time) : Ticks(0));
    return now;
}

// A child of `vfork` has a younger CPU clock, and a seccomp filter may have stopped any.
bool follows(const Reading& now, const Reading& last) {
    return last.cpu != 0 && now.cpu >= last.cpu && now.wall > last.wall && now.time > last.time;
}

int64_t scaled(int64_t value, int64_t numerator, int64_t denominator) {
    return clock::keeping_float_state([&] {
        return static_cast<int64_t>(static_cast<double>(value) * static_cast<double>(numerator) /
                                    static_cast<double>(std::max<int64_t>(denominator, 1)));
    });
}

// In ticks. Less than the least is the clocks' disagreement.
int64_t off_cpu_between(const Reading& last, const Reading& now) {
    constexpr Nanoseconds least = 5 * clock::microsecond;
    const Nanoseconds off = now.wall - last.wall - (now.cpu - last.cpu);
    return off < least ? 0 : scaled(static_cast<int64_t>(now.time - last.time), off, now.wall - last.wall);
}

// Several workers may be busy at once, so each claims only the time since the last claim of any. Some of the
// rest is kept, since those that take turns are not sampled in turn.
void claim_busy_time(OffCpu& state, Ticks now, Ticks latest) {
    const Ticks before = process_off_cpu.claimed_until.exchange(now, std::memory_order_relaxed);
    const Ticks claimed = std::min(state.unclaimed, now - std::min(before, now));
    state.unclaimed = std::min(state.unclaimed - claimed, latest * 4);
    BlockingMetrics* const call = process_off_cpu.leaders_call.load(std::memory_order_relaxed);
    if (call == nullptr) return add_atomically(process_off_cpu.series->beside, claimed);
    add_atomically(call->covered, claimed);
    add_atomically(process_off_cpu.series->covered, claimed);
}

// The time between two readings, in ticks.
struct Interval {
    int64_t outside = 0;  // all calls that are timed
    int64_t preempted = 0;
    int64_t switched = 0;
    int64_t doubt = 0;
};

// Where the thread was in MPI or file calls too, the clocks only bound how much of its time off the CPU was outside
// them. For example, of 10 ms it ran for 4 and was in MPI for 3: then from 3 to 6 ms were outside. Within the bounds,
// samples say where it ran. Only the lower bound can count as blocked.
Interval divide(const Thread& thread, const Reading& now, Occasion occasion) {
    constexpr int64_t max_carried_samples = 16;
    OffCpu& state = *thread.off_cpu;
    const Reading& last = state.last;
    const auto length = static_cast<int64_t>(now.time - last.time);
    const auto blocked = static_cast<int64_t>(state.blocked);
    const int64_t off = off_cpu_between(last, now);
    const int64_t running = length - off;
    const int64_t in_calls = static_cast<int64_t>(now.in_mpi - last.in_mpi + state.in_files_or_gpu) + blocked;
    Interval interval{.outside = std::clamp<int64_t>(length - in_calls, 0, length)};
    const int64_t most = std::clamp<int64_t>(off - blocked, 0, interval.outside);
    const int64_t least = std::clamp<int64_t>(interval.outside - running, 0, most);
    const bool has_slept = now.voluntary_switches - last.voluntary_switches > state.blocking_calls;
    (has_slept ? interval.switched : interval.preempted) = least;
    if (most == least || now.forced_switches == last.forced_switches) return interval;
    const bool is_sample = occasion == Occasion::sample || occasion == Occasion::spinning_sample;
    const int64_t running_outside = !is_sample ? scaled(running, interval.outside, length - blocked)
                                    : thread.lane->now.entered == 0 ? running
                                                                    : 0;
    const int64_t wanted = interval.outside - running_outside + state.carried;
    const int64_t estimate = std::clamp(wanted, least, most);
    state.carried = wanted - estimate;
    if (is_sample)
        state.carried = std::clamp(state.carried, -max_carried_samples * running, max_carried_samples * running);
    interval.preempted += estimate - least;
    interval.doubt = most - least;
    return interval;
}

void restart(OffCpu& state, const Reading& now) {
    state.last = now;
    state.blocked = state.in_files_or_gpu = 0;
    state.blocking_calls = 0;
}

void take_lead(Thread& thread) {
    if (process_off_cpu.leader.exchange(&thread) == &thread) return;
    process_off_cpu.leaders_call = nullptr;
    process_off_cpu.series->since = 0;
}

void settle(Thread& thread, const Reading& now, Occasion occasion) {
    OffCpu& state = *thread.off_cpu;
    if (!follows(now, state.last)) return;
    const Interval interval = divide(thread, now, occasion);
    restart(state, now);
    const Thread* leader = process_off_cpu.leader.load(std::memory_order_relaxed);
    if (now.in_mpi != 0 && (leader == nullptr || now.in_mpi / 2 > leader->mpi_ticks) &&
        process_off_cpu.series->is_with_mpi != 0 && (leader == nullptr || leader->call_frame == 0))
        take_lead(thread);
    auto& metrics = *process_off_cpu.series.metrics;
    if (is_leading(thread)) {
        const Ticks beside = std::atomic_ref(metrics.beside).exchange(Ticks(0), std::memory_order_relaxed);
        metrics.preempted += Ticks(interval.preempted);
        metrics.switched += Ticks(interval.switched);
        const Ticks covered = std::min(Ticks(interval.switched), beside);
        metrics.switched_covered += covered;
        // The workers' samples are not in step with these readings, so some of their time belongs to the next.
        add_atomically(metrics.beside, std::min(beside - covered, Ticks(interval.outside) * 2));
        metrics.active = now.time;
        metrics.doubt += Ticks(interval.doubt);
    } else if (occasion != Occasion::spinning_sample) {
        const auto busy =
            Ticks(interval.outside - interval.switched - (interval.switched != 0 ? interval.preempted : 0));
        add_atomically(metrics.workers_busy, busy);
        if (interval.switched == 0) add_atomically(metrics.workers_preempted, Ticks(interval.preempted));
        state.unclaimed += busy;
        if (occasion != Occasion::call) claim_busy_time(state, now.time, busy);
    }
}

enum class Library : uint8_t { unknown, other, libc, openmp, blas, service };

Library library_of(CodeAddress address) {
    static constinit std::atomic<Library> known[max_modules];
    const uint32_t id = (address >> module_shift) % max_modules;
    if (known[id].load(std::memory_order_relaxed) == Library::unknown) {
        const std::string_view file = file_name_of_module(id);
        const auto is_any = [&](const auto& starts) {
            return std::ranges::any_of(starts, [&](std::string_view start) { return file.starts_with(start); });
        };
        known[id] = is_any(schema::libc_files)      ? Library::libc
                    : is_any(schema::openmp_files)  ? Library::openmp
                    : is_any(schema::blas_files)    ? Library::blas
                    : is_any(schema::service_files) ? Library::service
                                                    : Library::other;
    }
    return known[id].load(std::memory_order_relaxed);
}

// A pool's thread that has no work is in OpenMP's runtime, or in the one function of a BLAS that it began with. The
// threads that MPI and CUDA start for themselves never do the program's work.
bool is_spinning(std::span<const CodeAddress> frames) {
    const auto is_libcs = [](CodeAddress frame) { return library_of(frame) == Library::libc; };
    const auto inner = std::ranges::find_if_not(frames, is_libcs);
    if (inner == frames.end()) return false;
    const auto outer = std::find_if_not(frames.rbegin(), frames.rend(), is_libcs);
    return library_of(*inner) == Library::openmp || library_of(*outer) == Library::service ||
           (library_of(*inner) == Library::blas && &*inner == &*outer && &*outer != &frames.back());
}

bool is_in_timed_call(const Thread& thread) {
    return thread.off_cpu->since != 0 || thread.off_cpu->is_in_cuda ||
           (thread.files.since != nullptr && *thread.files.since != 0);
}

}  // namespace

void begin_off_cpu(Thread& thread) {
    constexpr uint32_t max_threads = 512;  // at one time, since each takes some memory
    if (is_left_off(schema::Probe::blocking)) return;
    if (thread.off_cpu == nullptr && process_off_cpu.threads++ < max_threads) thread.off_cpu = make<OffCpu>();
    if (thread.off_cpu == nullptr) return;
    if (process_off_cpu.ten_microseconds == 0) {
        process_off_cpu.ten_microseconds =
            clock::keeping_float_state([] { return static_cast<Ticks>(10'000 / rough_tick_ns() + 1); });
        process_off_cpu.series = add_series<schema::OffCpu>({});
    }
    OffCpu& state = *thread.off_cpu;
    if (process_off_cpu.stack_series < max_stack_series / 4) state.calls.clear();
    state.is_in_cuda = false;
    state.unclaimed = 0;
    if (thread.number == 0) take_lead(thread);
    measured_tid = record<channel::ThreadRecord>(thread.described).tid;
    restart(state, read_thread_clocks(thread));
}

void end_off_cpu(Thread& thread) {
    if (thread.off_cpu == nullptr || thread.off_cpu->is_busy) return;
    leave_blocking_call();  // it may have been cancelled there
    const Bookkeeping bookkeeping(*thread.off_cpu);
    if (!is_in_timed_call(thread)) settle(thread, read_thread_clocks(thread, usage_at_end), Occasion::end);
    thread.off_cpu->last = {};
    measured_tid = 0;
    if (is_leading(thread)) process_off_cpu.leader = nullptr;
}

void forget_off_cpu() {
    new (&process_off_cpu) ProcessOffCpu();
    measured_tid = 0;
}

void follow_mpi_span(Thread& thread) {
    const bool is_running = header().mpi.has_rank != 0 && header().mpi.finalize_entered == 0;
    if (thread.off_cpu == nullptr || is_running == (process_off_cpu.series->is_with_mpi != 0)) return;
    const Bookkeeping bookkeeping(*thread.off_cpu);
    if (!is_running) {
        settle(thread, read_thread_clocks(thread), Occasion::call);
        process_off_cpu.series = {};
        return;
    }
    if (process_off_cpu.with_mpi.id == 0) process_off_cpu.with_mpi = add_series<schema::OffCpu>({});
    if (process_off_cpu.with_mpi.id == 0) return;
    take_lead(thread);
    process_off_cpu.series = process_off_cpu.with_mpi;
    process_off_cpu.series->is_with_mpi = 1;
    restart(*thread.off_cpu, read_thread_clocks(thread));
}

void read_at_sample(Thread& thread, std::span<const CodeAddress> frames, uintptr_t interrupted_at) {
    constexpr uintptr_t wrappers_frames = 1024;
    if (thread.off_cpu == nullptr || thread.off_cpu->is_busy) return;
    // An exception or `setcontext` has left the call.
    if (thread.off_cpu->since != 0 && interrupted_at > thread.off_cpu->frame + wrappers_frames) leave_blocking_call();
    // A call that surely blocks has small frames, so this is a signal handler of the program's, at work.
    if (thread.off_cpu->since != 0 && thread.off_cpu->blocker->blocks == Blocker::Blocks::surely &&
        interrupted_at + wrappers_frames < thread.off_cpu->frame)
        leave_blocking_call();
    if (is_in_timed_call(thread)) return;
    const Bookkeeping bookkeeping(*thread.off_cpu);
    settle(thread, read_thread_clocks(thread),
           !is_leading(thread) && is_spinning(frames) ? Occasion::spinning_sample : Occasion::sample);
}

void skip_own_wait(Thread& thread, Ticks since) {
    if (thread.off_cpu == nullptr || thread.off_cpu->is_busy || thread.off_cpu->last.time < since) return;
    if (ticks() - thread.off_cpu->last.time > process_off_cpu.ten_microseconds * 5)
        restart(*thread.off_cpu, read_thread_clocks(thread));
}

void skip_own_work(Ticks since) {
    if (measured_tid == 0 || ticks() - since < process_off_cpu.ten_microseconds * 100) return;
    const Bookkeeping bookkeeping(*current_thread->off_cpu);
    restart(*current_thread->off_cpu, read_thread_clocks(*current_thread));
}

void read_before_call(Thread& thread) {
    if (thread.off_cpu->blocking_calls != 0) settle(thread, read_thread_clocks(thread), Occasion::call);
}

Ticks read_after_call(Thread& thread, Ticks duration) {
    OffCpu& state = *thread.off_cpu;
    const Reading now = read_thread_clocks(thread);
    if (!follows(now, state.last)) return 0;
    const bool has_slept = now.voluntary_switches - state.last.voluntary_switches > state.blocking_calls;
    const int64_t off = off_cpu_between(state.last, now) - static_cast<int64_t>(state.blocked);
    const Ticks slept = has_slept && off > 0 ? std::min(duration, Ticks(off)) : Ticks(0);
    state.blocked += slept;
    state.blocking_calls += slept != 0 ? 1 : 0;
    settle(thread, now, Occasion::call);
    return slept;
}

void enter_cuda(Thread& thread) {
    if (thread.off_cpu != nullptr) thread.off_cpu->is_in_cuda = thread.call_frame == 0;
}

void leave_cuda(Thread& thread, Ticks waited) {
    if (thread.off_cpu == nullptr || !thread.off_cpu->is_in_cuda) return;
    thread.off_cpu->in_files_or_gpu += waited;
    if (is_leading(thread)) process_off_cpu.series->gpu_wait += waited;
    std::atomic_signal_fence(std::memory_order_seq_cst);
    thread.off_cpu->is_in_cuda = false;
}

}  // namespace parscope::runtime
