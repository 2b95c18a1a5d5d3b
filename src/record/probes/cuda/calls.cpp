#include "record/probes/cuda/calls.hpp"

#include <algorithm>
#include <span>
#include <utility>

#include "record/clock/floating_point.hpp"
#include "record/runtime/off_cpu.hpp"
#include "record/runtime/python_frames.hpp"
#include "record/runtime/spin_lock.hpp"
#include "record/runtime/turns.hpp"

namespace parscope::cuda {
namespace {

using runtime::CodeAddress;

constexpr size_t max_own_frames = runtime::ShortStack::max_native;
constexpr size_t max_nvidia_frames = 48;
constexpr uint32_t max_site_series = 24'000;  // sites and their callers; past that a site is only its function
constexpr std::string_view kind_names[] = {"", "launch", "copy", "synchronise", "memory"};

// A link is one word: the rest of the correlation id, the site, and the operation.
constexpr int place_bits = 18;
constexpr int site_bits = 18;
constexpr size_t link_count = size_t{1} << place_bits;

struct Calls {
    std::atomic<std::atomic<uint64_t>*> links{nullptr};  // by the low bits of the correlation id
    Ticks long_launch = 0;
    std::atomic<uint32_t> series_made{0};
    runtime::SpinLock lock;
    runtime::FlatMap<RecordId> callers;
};
constinit Calls calls;

bool is_nvidias(CodeAddress address) {
    constexpr std::string_view files[] = {"libcuda.",    "libcudart",   "libcupti",   "libcublas", "libcufft",
                                          "libcusolver", "libcusparse", "libcudnn",   "libcurand", "libnccl",
                                          "libcutensor", "libnvidia",   "libparscope"};
    static constinit std::atomic<uint8_t> known[runtime::max_modules];  // 1 is no, 2 is yes
    const uint32_t id = (address >> runtime::module_shift) % runtime::max_modules;
    if (known[id].load(std::memory_order_relaxed) == 0) {
        const std::string_view file = runtime::file_name_of_module(id);
        known[id] = std::ranges::any_of(files, [&](std::string_view start) { return file.starts_with(start); }) ? 2 : 1;
    }
    return known[id].load(std::memory_order_relaxed) == 2;
}

RecordId share_callers(std::span<const CodeAddress> callers) {
    const runtime::Locked locked(calls.lock);
    const uint32_t known = calls.callers.size();
    const RecordId innermost = runtime::share_callers<schema::GpuCaller>(calls.callers, callers);
    calls.series_made += calls.callers.size() - known;
    return innermost;
}

uint64_t site_key(const Function& function, std::span<const uint64_t> frames, bool is_located) {
    const uint64_t key = runtime::hash_of_frames(reinterpret_cast<uintptr_t>(&function), frames);
    return channel::mix(is_located ? 1 : 2, key) | 1;
}

runtime::Series<schema::GpuCall> located_site(Caller& caller, const Function& function,
                                              std::span<const CodeAddress> stack) {
    if (const auto* known = caller.sites.find(site_key(function, stack, true))) return *known;
    if (!stack.empty() && calls.series_made >= max_site_series) return located_site(caller, function, {});
    auto* kept = caller.sites.insert(site_key(function, stack, true));
    if (kept == nullptr) return {};
    calls.series_made++;
    *kept = runtime::add_series<schema::GpuCall>(
        {.labels = {.function = function.name, .kind = kind_names[static_cast<int>(function.kind)]},
         .thread = runtime::current_thread->number,
         .parent = stack.empty() ? 0 : share_callers(stack.subspan(1)),
         .place = stack.empty() ? 0 : stack[0]});
    (*kept)->first = runtime::ticks();
    return *kept;
}

[[gnu::noinline]] runtime::Series<schema::GpuCall> unwound_site(Caller& caller, const Function& function) {
    CodeAddress frames[max_nvidia_frames + max_own_frames];
    CodeAddress* const end =
        frames + runtime::unwind_here(runtime::current_thread->stack, frames, std::size(frames), nullptr).frames;
    CodeAddress* const own = std::find_if_not(frames, end, is_nvidias);
    return located_site(caller, function, runtime::ShortStack({own, end}).frames());
}

[[gnu::noinline]] runtime::Series<schema::GpuCall> site_of(Caller& caller, const Function& function) {
    constexpr size_t enough_frames = 3;  // a thread's routine, and libc's two below it
    caller.retracer.forget_if_stale();
    const runtime::StackBounds& bounds = runtime::current_thread->stack;
    const runtime::Frame frame = runtime::callers_frame();
    if (!runtime::Retracer::can_walk(frame, bounds)) return unwound_site(caller, function);
    uint64_t stack[max_own_frames];
    const std::span frames = caller.retracer.walk(frame, bounds, stack, is_nvidias);
    if (frames.size() < enough_frames) return unwound_site(caller, function);
    const uint64_t key = site_key(function, frames, false) + uint64_t{caller.retracer.unloads_seen()} * 2 +
                         runtime::ShortStack::python_key() * 2;
    if (const auto* known = caller.sites.find(key)) [[likely]]
        return *known;
    runtime::locate_calls(frames);
    const runtime::Series<schema::GpuCall> site = located_site(caller, function, runtime::ShortStack(frames).frames());
    if (auto* kept = caller.sites.size() < 4 * max_site_series ? caller.sites.insert(key) : nullptr) *kept = site;
    return site;
}

void link(const Caller& caller, uint32_t correlation) {
    const uint64_t site = caller.call.id >> site_bits == 0 ? caller.call.id : 0;
    calls.links.load(std::memory_order_relaxed)[correlation % link_count].store(
        (uint64_t{correlation >> place_bits} << site_bits | site) << 32 | caller.operation, std::memory_order_release);
}

}  // namespace

Caller* present_caller() {
    if (calls.links.load(std::memory_order_acquire) == nullptr) return nullptr;
    runtime::Thread* thread = runtime::current_thread;
    if (thread == nullptr && (thread = runtime::begin_thread()) == nullptr) return nullptr;
    if (thread->cuda == nullptr) thread->cuda = runtime::make<Caller>();
    return static_cast<Caller*>(thread->cuda);
}

bool begin_calls() {
    constexpr double long_launch_ns = 50'000;
    calls.long_launch = runtime::budget.events == 0 ? Ticks(0) : clock::keeping_float_state([] {
        return static_cast<Ticks>(long_launch_ns / runtime::rough_tick_ns());
    });
    calls.links = static_cast<std::atomic<uint64_t>*>(runtime::allocate(link_count * sizeof(uint64_t)));
    return calls.links != nullptr;
}

void forget_calls() { new (&calls) Calls(); }

// Once series are scarce, a thread adds to those of the one before it.
void take_over_calls(runtime::Thread& thread) {
    auto* caller = static_cast<Caller*>(thread.cuda);
    if (caller == nullptr) return;
    caller->call->since = 0;
    caller->operation = 0;
    caller->call = {};
    if (calls.series_made < max_site_series / 4) caller->sites.clear();
}

void enter_call(const Function& function, uint32_t correlation) {
    const runtime::KeepErrno keep;
    Caller* caller = present_caller();
    if (caller == nullptr) return;
    caller->call->since = 0;
    caller->call = site_of(*caller, function);
    caller->kind = function.kind;
    runtime::enter_cuda(*runtime::current_thread);
    link(*caller, correlation);
    caller->call->since = caller->entered = runtime::ticks();
}

void join_call(uint32_t correlation) {
    if (const Caller* caller = present_caller()) link(*caller, correlation);
}

// A launch is logged only if it stood still, since its kernel is.
void leave_call() {
    const Ticks now = runtime::ticks();
    Caller* caller = present_caller();
    if (caller == nullptr) return;
    const bool waits = caller->kind == CallKind::synchronise || caller->kind == CallKind::copy;
    runtime::leave_cuda(*runtime::current_thread, waits ? now - caller->entered : Ticks(0));
    if (caller->call.id == 0) return;
    const runtime::Series<schema::GpuCall> call = std::exchange(caller->call, {});
    call->since = 0;
    call->calls++;
    call->time += now - caller->entered;
    if (caller->kind == CallKind::launch) runtime::count_kernel_launch(call.id, now);
    if (caller->kind != CallKind::launch || now - caller->entered >= calls.long_launch)
        runtime::current_thread->spans.add(call.id, schema::GpuCall::Span::call, caller->entered, now);
}

Origin origin_of(uint32_t correlation) {
    const uint64_t word = calls.links.load()[correlation % link_count].load(std::memory_order_acquire);
    if (word >> (32 + site_bits) != correlation >> place_bits) return {};
    return {static_cast<RecordId>(word >> 32) % (1U << site_bits), static_cast<uint32_t>(word)};
}

}  // namespace parscope::cuda
