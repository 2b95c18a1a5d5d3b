#include "probes/sampler/sampler.hpp"

#include <array>
#include <bit>
#include <cstdlib>

#include "channel/settings.hpp"
#include "probes/sampler/blocked.hpp"
#include "probes/sampler/counters.hpp"
#include "probes/sampler/signal.hpp"
#include "probes/sampler/signal_stack.hpp"
#include "probes/sampler/trigger.hpp"
#include "runtime/memory.hpp"
#include "runtime/probe.hpp"
#include "runtime/thread.hpp"
#include "runtime/undisturbed.hpp"

namespace parscope::sampler {
namespace {

using channel::Loss;
using runtime::Thread;

constexpr size_t most_frames = 256;

// In words. The first thread to be sampled usually does most of the work.
constexpr uint32_t first_capacity = 1U << 15;
constexpr uint32_t later_capacity = 1U << 13;

using SampleWords = std::array<uint64_t, sizeof(channel::Sample) / sizeof(uint64_t)>;

// Stays with its `Thread`, as the ring does.
struct Sampler {
    channel::RingWriter<uint64_t> writer;
    uint64_t stuck_at = UINT64_MAX;  // where the collector stood when the ring was last found full
    uint8_t obstacles = 0;
    bool has_missed = false;
    SignalStack stack;
    CountedThread counted;
    channel::CodeAddress frames[most_frames];
    Trigger trigger;
};

struct Process {
    bool has_settings = false;
    bool samples = false;
    pid_t id = 0;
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
        return runtime::open_ring(writer, lane.samples, capacity);
    }
    if (writer.taken() == sampler.stuck_at) return false;
    runtime::wake_collector();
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
    uint64_t last_module = 0;
    for (const channel::CodeAddress frame : std::span(sampler.frames, sample.frames)) {
        if (frame >> channel::module_shift != last_module) runtime::share_module_of(frame);
        last_module = frame >> channel::module_shift;
        sampler.writer.next() = frame;
    }
    sampler.writer.publish();
}

// The record keeps the last way in which the thread was sampled.
void note_sampling(const Thread& thread) {
    Sampler& sampler = sampler_of(thread);
    const channel::Sampling sampling = sampler.trigger.sampling();
    if (sampling != channel::Sampling::off) {
        runtime::record<channel::ThreadRecord>(thread.described).sampling = sampling;
    } else if (!sampler.has_missed) {
        sampler.has_missed = true;
        runtime::count_loss(Loss::threads_not_sampled);
    }
}

void start_or_stop(const Thread& thread) {
    Sampler& sampler = sampler_of(thread);
    if (sampler.obstacles == 0) {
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
    forget_reader();
    if (!process.has_settings) process.samples = prepare_sampling();
    process.has_settings = true;
    if (process.samples) take_signal();
}

void begin_thread(Thread& thread) {
    if (!process.samples && !has_counters()) return;
    if (thread.sampler == nullptr) thread.sampler = runtime::make<Sampler>();
    if (thread.sampler == nullptr) return runtime::count_loss(Loss::threads_not_sampled);
    Sampler& sampler = sampler_of(thread);
    begin_counting(sampler.counted, thread.number);
    if (!process.samples) return;
    const bool is_blocked = !unblock_signal();
    const SignalsBlocked blocked;
    sampler.has_missed = false;
    sampler.obstacles = (is_blocked ? static_cast<uint8_t>(Obstacle::signal_is_blocked) : 0) |
                        (sampler.stack.install() ? 0 : static_cast<uint8_t>(Obstacle::signal_stack_is_small));
    sampler.trigger.begin_thread();
    sampled = &thread;
    start_or_stop(thread);
}

void end_thread(Thread& thread) {
    if (thread.sampler == nullptr || process.id != getpid()) return;
    Sampler& sampler = sampler_of(thread);
    if (sampled != nullptr) {
        const SignalsBlocked blocked;
        sampled = nullptr;
        sampler.trigger.stop();
        sampler.stack.remove();
    }
    end_counting(sampler.counted);
}

PARSCOPE_PROBE(begin_process, begin_thread, end_thread, pass_on_mask, take_back_mask);

}  // namespace

void take_sample(const siginfo_t& signal, const ucontext_t& context) {
    Thread* thread = sampled;
    if (thread == nullptr) return;
    const runtime::KeepErrno keep;
    Sampler& sampler = sampler_of(*thread);
    const channel::Ticks time = runtime::ticks();
    const runtime::Unwound stack = runtime::unwind_interrupted(context, thread->stack, sampler.frames, most_frames);
    const uint64_t weight = sampler.trigger.fire(signal);
    if (weight == 0) return;
    const channel::Now& now = thread->lane->now;
    publish(*thread, {time, weight, now.site, thread->number, static_cast<uint16_t>(stack.frames), now.entered != 0,
                      stack.whole});
    note_sampling(*thread);
}

bool has_obstacle(Obstacle obstacle) {
    return sampled != nullptr && (sampler_of(*sampled).obstacles & static_cast<uint8_t>(obstacle)) != 0;
}

void set_obstacle(Obstacle obstacle, bool is_there) {
    if (sampled == nullptr || has_obstacle(obstacle) == is_there || !is_sampled_process()) return;
    const auto bit = static_cast<uint8_t>(obstacle);
    uint8_t& obstacles = sampler_of(*sampled).obstacles;
    const runtime::KeepErrno keep;
    const SignalsBlocked blocked;
    const bool had_any = obstacles != 0;
    obstacles = is_there ? obstacles | bit : obstacles & ~bit;
    if (had_any != (obstacles != 0)) start_or_stop(*sampled);
}

bool is_sampled_process() { return process.samples && process.id == getpid(); }

}  // namespace parscope::sampler
