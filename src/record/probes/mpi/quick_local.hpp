// A short cut from the entry point of a local call to MPI, for those that are only counted. It does what `dispatch` and
// the call's behaviour would, with the arguments left in their registers.
#pragma once

#include <bit>

#include "record/probes/mpi/dispatch.hpp"

namespace parscope::mpi {

// `Result` is a word or a `double`.
template <class Result, class... Words>
struct QuickLocal {
    [[gnu::noinline]] static Result call(Words... words, EntryPoint entry, const void* return_address) {
        runtime::Thread* const thread = runtime::current_thread;
        CallSite* site = is_ready(thread) ? known_site(caller_of(*thread), entry, return_address) : nullptr;
        if (site == nullptr) [[unlikely]]
            return call_timed(words..., entry, return_address);
        if (site->stride.skips()) [[likely]]
            return call_untimed<true>(words..., thread, site);
        // Where the compiler has not made the entry point jump here, this frame is not the binding's callee.
        if (const Frame frame = callers_frame(); frame.return_address == as_word(return_address))
            site = &beyond_binding(caller_of(*thread), *site, frame);
        if (site->stride.skips()) return call_untimed<true>(words..., thread, site);
        return site->behave == uncounted ? call_untimed<false>(words..., thread, site)
                                         : call_timed(words..., entry, return_address);
    }

private:
    template <bool is_counted>
    [[gnu::noinline]] static Result call_untimed(Words... words, runtime::Thread* thread, CallSite* site) {
        thread->call_frame = as_word(__builtin_frame_address(0));
        caller_of(*thread).in_progress = site;
        const Result result = reinterpret_cast<Result (*)(Words...)>(site->next)(words...);
        thread->call_frame = 0;
        if constexpr (is_counted) count_untimed(*thread, *site);
        return result;
    }

    [[gnu::noinline]] static Result call_timed(Words... words, EntryPoint entry, const void* return_address) {
        Word arguments[] = {words..., 0};
        return std::bit_cast<Result>(dispatch(entry, arguments, return_address));
    }
};

template <class Result, class... Words>
[[gnu::always_inline]] inline Result dispatch_local(EntryPoint entry, const void* return_address, Words... words) {
    return QuickLocal<Result, Words...>::call(words..., entry, return_address);
}

}  // namespace parscope::mpi
