#include "record/probes/mpi/dispatch.hpp"

#include <utility>

#include "record/channel/hash.hpp"
#include "record/probes/mpi/behaviours.hpp"
#include "record/probes/mpi/forward.hpp"
#include "record/probes/mpi/python_binding.hpp"
#include "record/probes/mpi/world.hpp"
#include "record/runtime/call_stack.hpp"
#include "record/runtime/probe.hpp"
#include "record/runtime/python_frames.hpp"

namespace parscope::mpi {

constinit std::atomic<uint32_t> freed_types{0};

namespace {

using channel::CodeAddress;
using runtime::Thread;

Word pass_on(const Function& function, void* next, Word* arguments) {
    if (function.behave == behaviour::free_type) freed_types++;
    if (function.behave == behaviour::forget_group) world.freed_groups++;
    return forward(function, next, arguments);
}

// A site gets its record when it is first counted, which one inside the library never is.
Word first_counted(Thread& thread, CallSite& site, Word* arguments) {
    site.counters.open(site.function->name(), site.function->role, site.caller, thread.number, site.method.data());
    site.behave = site.function->behave;
    using schema::Role;
    if (const Role role = site.function->role; caller_of(thread).turns.is_on() && role != Role::local &&
                                               role != Role::poll && role != Role::start_up && role != Role::shut_down)
        site.event = {site.function->name(), site.caller};
    return site.behave(thread, site, arguments);
}

// It is made in place, since a copy would take more than a kilobyte of the caller's stack.
template <class... Fields>
CallSite* add_site(Caller& caller, uint64_t key, Fields... fields) {
    void* room = runtime::allocate(sizeof(CallSite));
    CallSite** known = room == nullptr ? nullptr : caller.by_code_address.insert(key);
    if (known == nullptr) return nullptr;
    return *known = new (room) CallSite{fields...};
}

constexpr size_t max_binding_frames = 16;

bool is_beyond_binding(CodeAddress frame) {
    const Origin origin = origin_of(frame);
    return origin != Origin::binding && origin != Origin::parscope;
}

// The site in the program for a call that came through a binding. If the stack cannot be read, it is the last frame.
CallSite* step_over_binding(Thread& thread, const CallSite& inner) {
    CodeAddress frames[max_binding_frames];
    const size_t count = runtime::unwind_here(thread.stack, frames, max_binding_frames, is_beyond_binding).frames;
    const CodeAddress outside =
        count > 0 && origin_of(frames[count - 1]) != Origin::parscope ? frames[count - 1] : inner.caller;
    Caller& caller = caller_of(thread);
    const uint64_t key = channel::mix(outside, as_word(&inner));
    if (CallSite** known = caller.by_code_address.find(key)) return *known;
    const bool helps = count > 1 && is_helper_call(id_of(inner.entry), frames[count - 2]);
    const Origin origin = origin_of(outside) == Origin::library ? Origin::library : Origin::program;
    return add_site(caller, key, helps ? uncounted : first_counted, inner.next, inner.function, inner.entry, origin,
                    inner.tool, outside);
}

[[gnu::noinline]] Hop learn_hop(Thread& thread, const CallSite& inner, uintptr_t return_address) {
    if (is_beyond_binding(runtime::locate_code(return_address - 1)))
        return {step_over_binding(thread, inner), {}, true};
    return {nullptr, FrameShape::at(return_address), true};
}

// Finds what `step_over_binding` found when the stack last held these return addresses, in a tenth of its time.
[[gnu::always_inline]] inline CallSite* retrace(Thread& thread, CallSite& inner, Frame frame) {
    uint64_t key = ~as_word(&inner);
    for (size_t depth = 0; depth < max_binding_frames; depth++) {
        // The way so far differs from call to call, and says nothing.
        key = frame.return_address == inner.binding.return_address ? as_word(&inner) : hop_key(key, frame);
        Hop* hop = caller_of(thread).hops.insert(key);
        if (hop == nullptr) break;
        if (!hop->is_known) [[unlikely]]
            *hop = learn_hop(thread, inner, frame.return_address);
        if (hop->site != nullptr) return hop->site;
        if (!hop->shape.is_plain()) break;
        frame = hop->shape.caller_of(frame);
    }
    return step_over_binding(thread, inner);
}

Word from_binding(Thread& thread, CallSite& inner, Word* arguments) {
    CallSite* site = retrace(thread, inner, callers_frame());
    return site == nullptr ? uncounted(thread, inner, arguments) : count(thread, *site, arguments);
}

CallSite* with_frame(CallSite* site, const void* return_address) {
    if (site != nullptr && site->origin == Origin::binding)
        site->binding = {as_word(return_address), FrameShape::at(as_word(return_address))};
    return site;
}

// The line of Python that has called the binding. Without one, as at exit, it is the binding's own.
[[gnu::noinline]] CallSite* python_site(Thread& thread, const CallSite& inner) {
    const CodeAddress line = runtime::python_caller();
    const CodeAddress address = line != 0 ? line : inner.caller;
    const MethodName method = method_behind(*inner.function, inner.caller);
    Caller& caller = caller_of(thread);
    const uint64_t key = channel::mix_text(channel::mix(address, as_word(&inner)), method.data());
    if (CallSite** known = caller.by_code_address.find(key)) return *known;
    CallSite* site = add_site(caller, key, first_counted, inner.next, inner.function, inner.entry, inner.origin,
                              inner.tool, address);
    if (site != nullptr) site->method = method;
    return site;
}

// One instruction may call several methods, which then seldom reach the same code at the same depth of the stack.
Word from_python(Thread& thread, CallSite& inner, Word* arguments) {
    constexpr uint32_t max_hops = 1 << 16;  // code that is compiled again and again has ever new keys
    runtime::FlatMap<Hop>& hops = caller_of(thread).hops;
    const uint64_t place[] = {as_word(&inner), as_word(arguments)};
    const uint64_t key = runtime::hash_of_frames(runtime::hash_of_python_frames(1, runtime::Reads::direct), place);
    Hop* hop = hops.find(key | 1);
    if (hop == nullptr) [[unlikely]] {
        if (hops.size() > max_hops) hops.clear();
        if ((hop = hops.insert(key | 1)) != nullptr) hop->site = python_site(thread, inner);
    }
    return hop == nullptr || hop->site == nullptr ? uncounted(thread, inner, arguments)
                                                  : count(thread, *hop->site, arguments);
}

CallSite* find_site(Caller& caller, const Callee& callee, const void* return_address) {
    const auto& [wrapper, entry, next, library] = callee;
    CallSite** cached = caller.by_return_address.insert(return_key(wrapper, return_address));
    if (cached == nullptr || *cached != nullptr) return cached == nullptr ? nullptr : *cached;
    const CodeAddress address = runtime::locate_code(as_word(return_address) - 1);
    const uint64_t key = channel::mix(address, wrapper);
    if (CallSite** known = caller.by_code_address.find(key)) {
        return *cached = with_frame(*known, return_address);  // a library has been unloaded since
    }
    Origin origin = origin_of(address);
    // A callback, or an error handler behind its trampoline, may end with a jump to MPI. The library then seems to be
    // the caller, by a call through a pointer.
    if (!is_profiling(entry) && (runtime::returns_to_trampoline(as_word(return_address)) ||
                                 (origin == Origin::library && arch::follows_call_through_pointer(return_address))))
        origin = Origin::program;
    else if (origin == Origin::program && is_profiling(entry))
        origin = Origin::library;  // a tool's, wherever it lies
    const uint16_t tool = library.kind == Library::tool ? module_of(next) : 0;
    Behaviour* const behave = origin == Origin::binding                                 ? from_binding
                              : origin == Origin::program && is_python_binding(address) ? from_python
                                                                                        : first_counted;
    return *cached =
               with_frame(add_site(caller, key, behave, next, &function_of(id_of(entry)), entry, origin, tool, address),
                          return_address);
}

Caller* prepare_caller(Thread& thread) {
    if (thread.mpi == nullptr) thread.mpi = runtime::make<Caller>();
    auto* caller = static_cast<Caller*>(thread.mpi);
    if (caller == nullptr) return nullptr;
    if (!thread.log.is_open()) {
        runtime::prepare_logging();
        thread.log.open(*thread.lane, thread.number);
    }
    const uint32_t unloads = runtime::unloads.load(std::memory_order_relaxed);
    if (std::exchange(caller->unloads, unloads) != unloads) {
        caller->last_test = {};
        caller->by_return_address.clear();
        caller->hops.clear();
    }
    if (std::exchange(caller->thread_number, thread.number) != thread.number) caller->by_code_address.clear();
    return caller;
}

// An error handler can leave a call by `throw` or `longjmp`. Then no frame of that call is on the stack.
bool was_abandoned(Thread& thread, const Word* arguments) {
    constexpr size_t max_frames = 64;
    CodeAddress frames[max_frames];
    const runtime::Unwound stack =
        runtime::unwind_here(thread.stack, frames, max_frames, [](CodeAddress) { return false; });
    const auto is_own = [](CodeAddress frame) { return origin_of(frame) == Origin::parscope; };
    CodeAddress* const end = frames + stack.frames;
    if (std::any_of(std::find_if_not(frames, end, is_own), end, is_own)) return false;
    return stack.whole || as_word(arguments) >= thread.call_frame;
}

// A call that the program makes from inside another: in an error handler, an attribute's callback, a reduction.
Word count_callback(Thread& thread, Caller& caller, CallSite& site, Word* arguments) {
    const uintptr_t outer_frame = thread.call_frame;
    CallSite* const outer_site = caller.in_progress;
    const channel::Now outer_now = thread.lane->now;
    const Scratch outer_scratch = std::exchange(caller.scratch, {});
    const Ticks earlier = std::exchange(thread.callback_ticks, {});
    const int outer_error = std::exchange(caller.handled_error, 0);
    const Ticks start = runtime::ticks();
    const Word result = count(thread, site, arguments);
    thread.callback_ticks = earlier + (runtime::ticks() - start);
    runtime::release(caller.scratch.bytes, caller.scratch.size);
    caller.scratch = outer_scratch;
    caller.handled_error = outer_error;
    thread.lane->now = outer_now;
    caller.in_progress = outer_site;
    thread.call_frame = outer_frame;
    return result;
}

Word dispatch_nested(Thread& thread, Caller& caller, CallSite& direct, Word* arguments) {
    CallSite* site = direct.origin == Origin::binding ? step_over_binding(thread, direct) : &direct;
    const bool is_deeper = as_word(arguments) < thread.call_frame;
    const uint16_t tool = caller.in_progress->tool;
    if (site == nullptr ||
        (is_deeper && (site->origin != Origin::program || (tool != 0 && module_of(site->caller) == tool))))
        return uncounted(thread, direct, arguments);
    if (!was_abandoned(thread, arguments)) return count_callback(thread, caller, *site, arguments);
    caller.in_progress->counters.count_call(0);
    thread.callback_ticks = 0;
    caller.handled_error = 0;
    return count(thread, *site, arguments);
}

[[gnu::noinline]] Word dispatch_slowly(const Callee& callee, Word* arguments, const void* return_address) {
    const Function& function = function_of(id_of(callee.entry));
    Thread* thread = runtime::begin_thread();
    Caller* caller = thread != nullptr && is_counted(callee.library, function) ? prepare_caller(*thread) : nullptr;
    CallSite* site = caller == nullptr ? nullptr : find_site(*caller, callee, return_address);
    if (site == nullptr) return pass_on(function, callee.next, arguments);
    return thread->call_frame == 0 ? count(*thread, *site, arguments)
                                   : dispatch_nested(*thread, *caller, *site, arguments);
}

// Apart, so that `dispatch` needs no frame.
[[gnu::noinline]] Word dispatch_unknown(EntryPoint entry, Word* arguments, const void* return_address) {
    return dispatch_slowly(callee_of(entry), arguments, return_address);
}

// The next thread to take over this one's tables finds them stale, and so goes through `prepare_caller`.
PARSCOPE_PROBE(.end_thread = [](Thread& thread) {
    if (thread.mpi == nullptr) return;
    caller_of(thread).unloads = UINT32_MAX;
    caller_of(thread).turns = {};
});

}  // namespace

Word uncounted(Thread& /*thread*/, CallSite& site, Word* arguments) {
    return pass_on(*site.function, site.next, arguments);
}

Word dispatch(EntryPoint entry, Word* arguments, const void* return_address) {
    Thread* thread = runtime::current_thread;
    CallSite* site = is_ready(thread) ? known_site(caller_of(*thread), entry, return_address) : nullptr;
    return site != nullptr ? count(*thread, *site, arguments) : dispatch_unknown(entry, arguments, return_address);
}

Word count_beyond_binding(Thread& thread, CallSite& inner, Word* arguments, uintptr_t stack_pointer,
                          uintptr_t frame_pointer) {
    return count(thread, beyond_binding(caller_of(thread), inner, {0, stack_pointer, frame_pointer}), arguments);
}

Word dispatch(const Callee& callee, Word* arguments, const void* return_address) {
    Thread* thread = runtime::current_thread;
    CallSite* site = is_ready(thread) ? known_site(caller_of(*thread), callee.number, return_address) : nullptr;
    return site != nullptr ? count(*thread, *site, arguments) : dispatch_slowly(callee, arguments, return_address);
}

}  // namespace parscope::mpi
