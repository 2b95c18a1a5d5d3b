#include "record/probes/sampler/sampler.hpp"

#include <array>
#include <bit>
#include <cstdlib>
#include <utility>

#include "record/channel/settings.hpp"
#include "record/clock/floating_point.hpp"
#include "record/probes/sampler/actions.hpp"
#include "record/probes/sampler/counters.hpp"
#include "record/probes/sampler/signal_stack.hpp"
#include "record/probes/sampler/trigger.hpp"
#include "record/runtime/exec_hooks.hpp"
#include "record/runtime/generated_code.hpp"
#include "record/runtime/guards.hpp"
#include "record/runtime/memory.hpp"
#include "record/runtime/off_cpu.hpp"
#include "record/runtime/overhead.hpp"
#include "record/runtime/probe.hpp"
#include "record/runtime/proxy.hpp"
#include "record/runtime/python_frames.hpp"
#include "record/runtime/system_calls.hpp"
#include "record/runtime/thread.hpp"
#include "record/runtime/thread_usage.hpp"

// The linker defines these two.
extern "C" [[gnu::visibility("hidden")]] const char __ehdr_start[], __etext[];

namespace parscope::sampler {
namespace {

using runtime::Thread;
using schema::Loss;

constexpr size_t max_frames = 256;

// In words. The first thread to be sampled usually does most of the work.
constexpr uint32_t first_capacity = 1U << 15;
constexpr uint32_t later_capacity = 1U << 13;

using SampleWords = std::array<uint64_t, sizeof(channel::Sample) / sizeof(uint64_t)>;

// Stays with its `Thread`, as the ring does.
struct Sampler {
    channel::RingWriter<uint64_t> writer;
    uint64_t stuck_at = UINT64_MAX;  // where the collector stood when the ring was last found full
    bool is_paused = false;
    bool has_missed = false;
    CountedThread counted;
    channel::CodeAddress* frames = nullptr;  // made once a thread can be sampled
    Trigger trigger;
};

struct Process {
    bool has_settings = false;
    bool samples = false;
    pid_t id = 0;
    std::atomic<bool> is_halted{false};  // by a seccomp filter
    std::atomic<bool> ignores_signal{false};
    std::atomic<bool> first_ring_is_taken{false};
};
constinit Process process;

// Set while the thread is to be sampled.
constinit thread_local Thread* sampled = nullptr;

Sampler& sampler_of(const Thread& thread) { return *static_cast<Sampler*>(thread.sampler); }

// The ring is made for the first sample, since many threads never have one.
bool make_room(Sampler& sampler, channel::Lane& lane, size_t words) {
    channel::RingWriter<uint64_t>& writer = sampler.writer;
    if (!writer.is_open()) {
        const uint32_t capacity = process.first_ring_is_taken.exchange(true) ? later_capacity : first_capacity;
        if (!runtime::open_ring(writer, lane.samples, capacity)) return false;
    }
    if (!writer.surely_fits(words) && !runtime::commit_ring(writer)) return false;
    if (writer.surely_fits(words)) return true;
    if (writer.taken() == sampler.stuck_at) return false;
    if (writer.is_filling(words)) runtime::wake_collector();
    const uint64_t taken = writer.taken();
    if (writer.fits(words)) return true;
    sampler.stuck_at = taken;
    return false;
}

void publish(Thread& thread, const channel::Sample& sample) {
    Sampler& sampler = sampler_of(thread);
    const size_t words = SampleWords().size() + sample.frames;
    if (!sampler.writer.surely_fits(words) && !make_room(sampler, *thread.lane, words))
        return runtime::count_loss(Loss::samples_dropped);
    for (const uint64_t word : std::bit_cast<SampleWords>(sample)) sampler.writer.next() = word;
    const std::span frames(sampler.frames, sample.frames);
    runtime::share_code_of(frames, sample.time);
    for (const channel::CodeAddress frame : frames) sampler.writer.next() = frame;
    sampler.writer.publish();
}

// The record keeps the last way in which the thread was sampled.
void note_sampling(const Thread& thread) {
    Sampler& sampler = sampler_of(thread);
    const schema::Sampling sampling = sampler.trigger.sampling();
    if (sampling != schema::Sampling::off) {
        runtime::record<channel::ThreadRecord>(thread.described).sampling = sampling;
    } else if (!sampler.has_missed) {
        sampler.has_missed = true;
        runtime::count_loss(Loss::threads_not_sampled);
    }
}

void start_or_stop(const Thread& thread) {
    Sampler& sampler = sampler_of(thread);
    if (!sampler.is_paused && !process.is_halted) {
        sampler.trigger.start();
    } else {
        sampler.trigger.stop();
    }
    note_sampling(thread);
}

// Time is no stand-in for a counter that cannot be had: its weights would be read as events.
bool prepare_sampling() {
    const char* name = getenv(channel::sample_on_variable);
    if (name != nullptr && *name == '\0') name = nullptr;
    const std::optional<EventCode> counter = prepare_counters(name);
    if (!read_rate()) return false;
    if (name != nullptr && !counter) {
        runtime::count_loss(Loss::counters_not_started);
        return false;
    }
    prepare_triggers(counter);
    return true;
}

void begin_process() {
    sampled = nullptr;
    process.id = getpid();
    process.first_ring_is_taken = false;
    forget_spare_stacks();
    const bool is_first = !std::exchange(process.has_settings, true);
    if (is_first) process.samples = prepare_sampling();
    share_formulas();
    if (!is_first || !process.samples) return;
    front_actions();
    take_signal();
}

void begin_thread(Thread& thread) {
    if (!process.samples && !has_counters()) return;
    if (thread.sampler == nullptr) thread.sampler = runtime::make<Sampler>();
    if (thread.sampler == nullptr) return runtime::count_loss(Loss::threads_not_sampled);
    Sampler& sampler = sampler_of(thread);
    begin_counting(sampler.counted, thread.number);
    if (!process.samples || process.is_halted) return;
    const SignalsBlocked blocked;
    sampler.has_missed = false;
    sampler.is_paused = !install_stack();
    if (sampler.frames == nullptr && has_stack())
        sampler.frames = static_cast<channel::CodeAddress*>(runtime::allocate(max_frames * sizeof *sampler.frames));
    if (sampler.frames == nullptr || !has_stack()) return runtime::count_loss(Loss::threads_not_sampled);
    sampler.trigger.begin_thread(thread.number == 0);
    sampled = &thread;
    start_or_stop(thread);
}

void end_thread(Thread& thread) {
    if (thread.sampler == nullptr || process.id != getpid()) return;
    Sampler& sampler = sampler_of(thread);
    if (has_stack()) {
        const SignalsBlocked blocked;
        sampled = nullptr;
        sampler.trigger.stop();
        remove_stack();
        if (thread.number != 0) learn_from_thread(runtime::usage_at_end.cpu);
    }
    end_counting(sampler.counted);
}

// Other threads' triggers cannot be stopped from here. Their signals are passed over, or never delivered.
void restrict_calls(const runtime::CallSet& refused) {
    if (!process.samples) return;
    process.is_halted = refused.has_any({SYS_rt_sigreturn, SYS_rt_sigprocmask, SYS_sigaltstack, SYS_getpid, SYS_gettid,
                                         SYS_timer_create, SYS_timer_settime, SYS_timer_delete, SYS_clock_gettime});
    if (sampled != nullptr && is_sampled_process()) {
        const SignalsBlocked blocked;
        sampler_of(*sampled).trigger.stop();
        if (!process.is_halted) start_or_stop(*sampled);
    }
    allow_changing_masks(!refused.has(SYS_rt_sigprocmask));
    process.ignores_signal = refused.has(SYS_rt_sigreturn);
    if (!process.ignores_signal) return take_signal();
    ignore_signal();
    // Nothing tells when another thread has returned from its last sample.
    const timespec grace{0, 50 * clock::millisecond};
    if (!runtime::is_only_thread()) nanosleep(&grace, nullptr);
}

PARSCOPE_PROBE(.begin_process = begin_process, .begin_thread = begin_thread, .end_thread = end_thread,
               .restrict_calls = restrict_calls);

// The next program has no handler, so a sample would end it. The other threads end with this program.
uint64_t before_exec(runtime::Exec exec) {
    if (exec != runtime::Exec::replaces || sampled == nullptr || !is_sampled_process()) return 0;
    {
        const SignalsBlocked blocked;
        sampler_of(*sampled).trigger.stop();
    }
    if (sampler_of(*sampled).trigger.may_linger()) ignore_signal();
    // A handler may have blocked the signal in spite of glibc.
    change_mask(SIG_SETMASK, change_mask(SIG_UNBLOCK, bit_of(sample_signal)));
    return 1;
}

void after_exec(runtime::Exec /*exec*/, uint64_t was_sampled) {
    if (was_sampled == 0) return;
    retake_signal();
    const SignalsBlocked blocked;
    start_or_stop(*sampled);
}

PARSCOPE_EXEC_HOOKS(before_exec, after_exec);

// Asking for its CPU time makes the kernel notice that a thread's turn on a busy CPU is over, so the handler is often
// where it waits for the next. That is no cost of measuring, and such a sample counts as a usual one.
Ticks handlers_time(Ticks since) {
    constexpr double min_turn = 500 * clock::microsecond;
    const Ticks time = runtime::ticks() - since;
    const bool has_queued = clock::keeping_float_state(
        [&] { return static_cast<double>(time) * runtime::budget.nanoseconds_per_tick > min_turn; });
    const auto so_far = [](auto& metric) { return std::atomic_ref(metric).load(std::memory_order_relaxed); };
    return has_queued ? so_far(runtime::overhead->handler) / so_far(runtime::overhead->samples) : time;
}

void count_overhead(const siginfo_t& signal, const ucontext_t& context, Nanoseconds stands_for, Ticks since) {
    using runtime::add_atomically;
    const auto* code = reinterpret_cast<const char*>(runtime::registers_in(context.uc_mcontext).pc);
    const bool is_in_probe =
        (runtime::own_work != 0 || (code >= __ehdr_start && code < __etext)) && !runtime::SettingUp::is_under_way();
    add_atomically(runtime::overhead->samples, 1);
    add_atomically(runtime::overhead->event_samples, signal.si_code != SI_TIMER ? 1 : 0);
    add_atomically(runtime::overhead->sampled_ns, stands_for);
    add_atomically(runtime::overhead->probes_ns, is_in_probe ? stands_for : Nanoseconds(0));
    add_atomically(runtime::overhead->handler, handlers_time(since));
}

void take_sample(const siginfo_t& signal, const ucontext_t& context) {
    const runtime::OwnCalls under_way;
    Thread* thread = sampled;
    if (thread == nullptr || process.is_halted) return;
    const runtime::KeepErrno keep;
    Sampler& sampler = sampler_of(*thread);
    const Ticks time = runtime::ticks();
    runtime::Unwound stack = runtime::unwind_interrupted(context, thread->stack, sampler.frames, max_frames);
    runtime::read_at_sample(*thread, {sampler.frames, stack.frames}, runtime::registers_in(context.uc_mcontext).sp());
    const uint64_t weight = sampler.trigger.fire(signal);
    if (weight == 0) return;
    stack = runtime::add_python_frames({sampler.frames, max_frames}, stack, runtime::Reads::checked);
    const channel::Now& now = thread->lane->now;
    publish(*thread, {time, weight, now.site, thread->number, static_cast<uint16_t>(stack.frames), now.entered != 0,
                      stack.whole});
    note_sampling(*thread);
    runtime::skip_own_wait(*thread, time);
    count_overhead(signal, context, Nanoseconds(sampler.trigger.sampling() == schema::Sampling::counter ? 0 : weight),
                   time);
}

}  // namespace

void parscope_route_signal(int number, siginfo_t* signal, ucontext_t* context, Delivery* delivery, char* frame) {
    if (number == sample_signal && is_from_trigger(*signal)) return take_sample(*signal, *context);
    pass_on(number, signal, context, *delivery, frame);
}

void pause_sampling(bool pauses) {
    if (sampled == nullptr || sampler_of(*sampled).is_paused == pauses || !is_sampled_process()) return;
    const runtime::KeepErrno keep;
    const SignalsBlocked blocked;
    sampler_of(*sampled).is_paused = pauses;
    start_or_stop(*sampled);
}

// The trigger has lost count, and begins again.
void miss_sample() {
    runtime::count_loss(Loss::samples_dropped);
    if (sampled == nullptr) return;
    sampler_of(*sampled).trigger.stop();
    start_or_stop(*sampled);
}

void retake_signal() {
    const runtime::KeepErrno keep;
    const SignalsBlocked blocked;
    if (process.samples && !process.ignores_signal) take_signal();
}

bool is_sampled_process() { return process.samples && process.id == getpid(); }

}  // namespace parscope::sampler
