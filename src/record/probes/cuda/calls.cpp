#include "record/probes/cuda/calls.hpp"

#include <algorithm>
#include <span>
#include <utility>

#include "record/channel/hash.hpp"
#include "record/clock/floating_point.hpp"
#include "record/runtime/process.hpp"
#include "record/runtime/spin_lock.hpp"
#include "record/runtime/unwind/registers.hpp"

namespace parscope::cuda {
namespace {

using runtime::CodeAddress;

#define FIGURES(X)
PARSCOPE_FORM(CallerFigures, "gpu-caller", "", "", totals, FIGURES);
#undef FIGURES

constexpr size_t max_own_frames = 16;
constexpr size_t max_nvidia_frames = 48;
constexpr uint32_t max_site_entries = 24'000;  // sites and their callers; past that a site is only its function
constexpr std::string_view kind_names[] = {"", "launch", "copy", "synchronise", "memory"};

// A link is one word: the rest of the correlation id, the site, and the operation.
constexpr int place_bits = 18;
constexpr int site_bits = 18;
constexpr size_t link_count = size_t{1} << place_bits;

struct Calls {
    std::atomic<std::atomic<uint64_t>*> links{nullptr};  // by the low bits of the correlation id
    Ticks long_launch = 0;
    std::atomic<uint32_t> entries{0};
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
        const runtime::Module* module = runtime::module_by_id(id);
        std::string_view file = module != nullptr ? module->path : "";
        file.remove_prefix(file.rfind('/') + 1);
        known[id] = std::ranges::any_of(files, [&](std::string_view start) { return file.starts_with(start); }) ? 2 : 1;
    }
    return known[id].load(std::memory_order_relaxed) == 2;
}

RecordId share_callers(std::span<const CodeAddress> callers) {
    const runtime::Locked locked(calls.lock);
    RecordId parent = 0;
    for (size_t i = callers.size(); i-- > 0;) {
        RecordId* known = calls.callers.insert(channel::mix(parent, callers[i]) | 1);
        if (known == nullptr) return 0;
        if (*known == 0) {
            *known = runtime::add_entry<CallerFigures>({.parent = parent, .place = callers[i]}).id;
            calls.entries++;
        }
        parent = *known;
    }
    return parent;
}

uint64_t site_key(const Function& function, std::span<const uint64_t> frames, bool is_located) {
    uint64_t key = reinterpret_cast<uintptr_t>(&function);
    for (const uint64_t frame : frames) key = (key + frame) * 0x6a09e667f3bcc909;
    return channel::mix(is_located ? 1 : 2, key) | 1;
}

runtime::Entry<CallFigures> located_site(Caller& caller, const Function& function, std::span<const CodeAddress> stack) {
    if (const auto* known = caller.sites.find(site_key(function, stack, true))) return *known;
    if (!stack.empty() && calls.entries >= max_site_entries) return located_site(caller, function, {});
    auto* kept = caller.sites.insert(site_key(function, stack, true));
    if (kept == nullptr) return {};
    calls.entries++;
    *kept = runtime::add_entry<CallFigures>({.texts = {function.name, kind_names[static_cast<int>(function.kind)]},
                                             .thread = runtime::current_thread->number,
                                             .parent = stack.empty() ? 0 : share_callers(stack.subspan(1)),
                                             .place = stack.empty() ? 0 : stack[0]});
    (*kept)->first = runtime::ticks();
    return *kept;
}

[[gnu::noinline]] runtime::Entry<CallFigures> unwound_site(Caller& caller, const Function& function) {
    CodeAddress frames[max_nvidia_frames + max_own_frames];
    CodeAddress* const end =
        frames + runtime::unwind_here(runtime::current_thread->stack, frames, std::size(frames), nullptr).frames;
    CodeAddress* const own = std::find_if_not(frames, end, is_nvidias);
    return located_site(caller, function, {own, std::min<size_t>(end - own, max_own_frames)});
}

// By the remembered shapes of frames, at a few nanoseconds each. Returns how many of the program's it found.
size_t retrace_call(Caller& caller, runtime::Frame frame, uintptr_t stack_top, uint64_t* return_addresses) {
    for (size_t count = 0;;) {
        KnownFrame* known = caller.frames.insert(frame.return_address);
        if (known == nullptr) return count;
        if (!known->is_known) [[unlikely]]
            *known = {runtime::FrameShape::at(frame.return_address), true,
                      is_nvidias(runtime::locate_code(frame.return_address - 1))};
        if (count != 0 || !known->is_nvidias) return_addresses[count++] = frame.return_address;
        const uintptr_t top = known->shape.top_of(frame);
        if (count == max_own_frames || !known->shape.is_plain() || top <= frame.stack_pointer || top > stack_top)
            return count;
        frame = known->shape.caller_of(frame);
    }
}

[[gnu::noinline]] runtime::Entry<CallFigures> site_of(Caller& caller, const Function& function) {
    constexpr size_t enough_frames = 3;  // a thread's routine, and libc's two below it
    if (const uint32_t unloads = runtime::unloads.load(std::memory_order_relaxed);
        std::exchange(caller.unloads, unloads) != unloads)
        caller.frames.clear();
    const runtime::StackBounds& bounds = runtime::current_thread->stack;
    const runtime::Frame frame = runtime::callers_frame();
    if (runtime::has_link_register || frame.stack_pointer < bounds.low || frame.stack_pointer > bounds.high)
        return unwound_site(caller, function);
    uint64_t stack[max_own_frames];
    const std::span frames(stack, retrace_call(caller, frame, bounds.high, stack));
    if (frames.size() < enough_frames) return unwound_site(caller, function);
    const uint64_t key = (site_key(function, frames, false) + uint64_t{caller.unloads} * 2);
    if (const auto* known = caller.sites.find(key)) [[likely]]
        return *known;
    for (uint64_t& each : frames) each = runtime::locate_code(each - 1);
    const runtime::Entry<CallFigures> site = located_site(caller, function, frames);
    if (auto* kept = caller.sites.size() < 4 * max_site_entries ? caller.sites.insert(key) : nullptr) *kept = site;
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
    calls.long_launch = runtime::budget.events == 0 ? 0 : clock::keeping_float_state([] {
        return static_cast<Ticks>(long_launch_ns / runtime::rough_tick_ns());
    });
    calls.links = static_cast<std::atomic<uint64_t>*>(runtime::allocate(link_count * sizeof(uint64_t)));
    return calls.links != nullptr;
}

void forget_calls() { new (&calls) Calls(); }

// Once entries are scarce, a thread adds to those of the one before it.
void take_over_calls(runtime::Thread& thread) {
    auto* caller = static_cast<Caller*>(thread.cuda);
    if (caller == nullptr) return;
    caller->call->since = caller->operation = 0;
    caller->call = {};
    if (calls.entries < max_site_entries / 4) caller->sites.clear();
}

void enter_call(const Function& function, uint32_t correlation) {
    const runtime::KeepErrno keep;
    Caller* caller = present_caller();
    if (caller == nullptr) return;
    caller->call->since = 0;
    caller->call = site_of(*caller, function);
    caller->is_launch = function.kind == CallKind::launch;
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
    if (caller == nullptr || caller->call.id == 0) return;
    const runtime::Entry<CallFigures> call = std::exchange(caller->call, {});
    call->since = 0;
    call->calls++;
    call->time += now - caller->entered;
    if (!caller->is_launch || now - caller->entered >= calls.long_launch)
        runtime::current_thread->spans.add(call.id, 0, caller->entered, now);
}

Origin origin_of(uint32_t correlation) {
    const uint64_t word = calls.links.load()[correlation % link_count].load(std::memory_order_acquire);
    if (word >> (32 + site_bits) != correlation >> place_bits) return {};
    return {static_cast<RecordId>(word >> 32) % (1U << site_bits), static_cast<uint32_t>(word)};
}

}  // namespace parscope::cuda
