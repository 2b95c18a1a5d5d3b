// From an entry point to the call's site and behaviour. A call is counted once, as the program made it.
#pragma once

#include "record/probes/mpi/caller.hpp"
#include "record/probes/mpi/wrappers.hpp"
#include "record/runtime/process.hpp"

namespace parscope::mpi {

Word dispatch(EntryPoint entry, Word* arguments, const void* return_address);
Word dispatch(const Callee& callee, Word* arguments, const void* return_address);

// The behaviour of a call that the program did not make, such as one by which a binding prepares another.
Behaviour uncounted;

// Whether the thread has called MPI before, and is in no call now.
[[gnu::always_inline]] inline bool is_ready(const runtime::Thread* thread) {
    return thread != nullptr && thread->mpi != nullptr && thread->call_frame == 0;
}

[[gnu::always_inline]] inline uint64_t return_key(uint32_t wrapper, const void* return_address) {
    static_assert(max_wrappers <= 1 << 15);
    return as_word(return_address) << 15 ^ wrapper;
}

[[gnu::always_inline]] inline bool is_up_to_date(const Caller& caller) {
    return caller.unloads == runtime::unloads.load(std::memory_order_relaxed);
}

[[gnu::always_inline]] inline CallSite* known_site(const Caller& caller, uint32_t wrapper, const void* return_address) {
    CallSite** site = caller.by_return_address.find(return_key(wrapper, return_address));
    return site != nullptr && is_up_to_date(caller) ? *site : nullptr;
}

[[gnu::always_inline]] inline uint64_t hop_key(uint64_t so_far, const Frame& frame) {
    return so_far * 0x6a09e667f3bcc909 + frame.return_address;
}

// The program's site, if `inner` is in a binding and the thread has come this way before. Else `inner` itself.
// `frame` is the one that has called the entry point.
[[gnu::always_inline]] inline CallSite& beyond_binding(const Caller& caller, CallSite& inner, Frame frame) {
    uint64_t key = as_word(&inner);
    for (const FrameShape* shape = &inner.binding.shape; shape->is_plain();) {
        frame = shape->caller_of(frame);
        const Hop* hop = caller.hops.find(key = hop_key(key, frame));
        if (hop == nullptr) break;
        if (hop->site != nullptr) return *hop->site;
        shape = &hop->shape;
    }
    return inner;
}

Word count_beyond_binding(runtime::Thread& thread, CallSite& inner, Word* arguments, uintptr_t stack_pointer,
                          uintptr_t frame_pointer);

// While `body` runs, any other call of this thread is a nested one.
template <class Body>
[[gnu::always_inline]] inline Word as_call_in_progress(runtime::Thread& thread, CallSite& site, Word* arguments,
                                                       Body body) {
    thread.call_frame = as_word(arguments);
    caller_of(thread).in_progress = &site;
    const Word result = body();
    thread.call_frame = 0;
    return result;
}

[[gnu::always_inline]] inline Word count(runtime::Thread& thread, CallSite& site, Word* arguments) {
    return as_call_in_progress(thread, site, arguments, [&] { return site.behave(thread, site, arguments); });
}

// As `dispatch`, without a frame of its own where the site is known. After a system call, each return is mispredicted.
[[gnu::always_inline]] inline Word dispatch_inline(EntryPoint entry, Word* arguments, const void* return_address) {
    runtime::Thread* thread = runtime::current_thread;
    CallSite* site = is_ready(thread) ? known_site(caller_of(*thread), entry, return_address) : nullptr;
    if (site == nullptr) [[unlikely]]
        return dispatch(entry, arguments, return_address);
    if (site->origin == Origin::binding) [[unlikely]] {
        const Frame frame = callers_frame();
        return count_beyond_binding(*thread, *site, arguments, frame.stack_pointer, frame.frame_pointer);
    }
    return count(*thread, *site, arguments);
}

}  // namespace parscope::mpi
