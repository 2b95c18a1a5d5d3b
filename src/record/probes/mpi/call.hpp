// One counted call, from just before MPI is entered until it is logged. Behaviours are written with it.
#pragma once

#include <utility>

#include "record/probes/mpi/caller.hpp"
#include "record/probes/mpi/forward.hpp"
#include "record/probes/mpi/world.hpp"

namespace parscope::mpi {

// Everything here is inlined, so that a call's state stays in registers.
#define PARSCOPE_INLINE [[gnu::always_inline]] inline
#define PARSCOPE_INLINED __attribute__((always_inline))  // for a lambda

class Call {
public:
    static constexpr size_t any_arity = SIZE_MAX;

    PARSCOPE_INLINE Call(runtime::Thread& its_thread, CallSite& its_site, Word* its_arguments,
                         bool is_concurrent = world.concurrent)
        : Call(its_thread, its_site, *its_site.function, its_arguments, is_concurrent) {}

    // `like` is a constant that takes its arguments as the site's function does: see forms.hpp.
    PARSCOPE_INLINE Call(runtime::Thread& its_thread, CallSite& its_site, const Function& like, Word* its_arguments,
                         bool is_concurrent)
        : thread(its_thread), site(its_site), function(like), arguments(its_arguments), concurrent(is_concurrent) {}

    PARSCOPE_INLINE int integer(size_t position) const { return as_int(arguments[position]); }
    PARSCOPE_INLINE int integer_behind(size_t position) const {
        return arguments[position] == 0 ? -1 : *as_pointer<int>(arguments[position]);
    }
    PARSCOPE_INLINE Word last_argument() const { return arguments[function.arity - 1]; }
    PARSCOPE_INLINE Mode mode() const { return function.mode; }

    PARSCOPE_INLINE int64_t count(size_t position) const {
        return function.large ? static_cast<int64_t>(arguments[position]) : integer(position);
    }

    PARSCOPE_INLINE bool has_succeeded() const { return error == 0; }

    // Only after the call has succeeded.
    PARSCOPE_INLINE uint64_t bytes(size_t count_at, size_t type_at) const {
        return site.type.bytes_of(count(count_at), arguments[type_at]);
    }

    // Says, before `run`, what the call will wait for.
    PARSCOPE_INLINE void awaits(const channel::Awaited& awaited) {
        if (awaited_ < channel::Now::max_awaited) now().awaited[awaited_] = awaited;
        awaited_++;
    }

    // Calls MPI, and counts the call. Returns whether it succeeded.
    template <size_t arity = any_arity>
    PARSCOPE_INLINE bool run() {
        if (thread.streak.is_open()) [[unlikely]]
            thread.streak.close(now(), thread.log, runtime::ticks());
        time<arity>();
        if constexpr (arity == any_arity) {
            if (site.event.name != nullptr)
                caller_of(thread).turns.count_apart(thread, as_word(&site), as_word(arguments), end, site.event);
        } else if (site.event.name != nullptr) {
            caller_of(thread).turns.count(thread, as_word(&site), as_word(arguments), end, site.event);
        }
        kept = thread.log.keeps(end, mode() != blocking);
        return has_succeeded();
    }

    // The same for a call that is no event: to the log and to a streak of polls, it is part of the computation.
    PARSCOPE_INLINE void run_unlogged() {
        const channel::RecordId last_site = now().site;
        const uint32_t last_awaited = now().awaited_count;
        time<any_arity>();
        now().site = last_site;
        now().awaited_count = last_awaited;
    }

    // The same for a poll. Returns whether it found something, and only then is there anything to `finish`.
    // `describe` may call `awaits`, and is left out with the timing.
    template <size_t arity = any_arity, class Describe, class Found>
    PARSCOPE_INLINE bool poll(Describe describe, Found found) {
        if (may_go_untimed()) [[likely]] {
            call_untimed<arity>();
            take_callback_ticks();
            count_untimed();
            return settle_untimed(has_succeeded() && !found());
        }
        describe();
        time<arity>();
        if (!has_succeeded() || found()) return end_streak();
        site.pace.time(start, busy);
        thread.streak.add_timed(now(), site.counters.id(), start, busy, site.pace);
        return false;
    }

    // The steps of a poll that is not timed. The last returns what `poll` does.
    PARSCOPE_INLINE bool may_go_untimed() const {
        return site.pace.skips() && thread.streak.is_open() &&
               world.large_transfers.load(std::memory_order_relaxed) == 0;
    }

    template <size_t arity>
    PARSCOPE_INLINE void call_untimed() {
        channel::Now& doing = now();
        doing.site = site.counters.id();
        doing.entered = channel::Now::untimed;
        call_next<arity>();
        now().entered = 0;
    }

    PARSCOPE_INLINE Ticks take_callback_ticks() {
        if (thread.callback_ticks == 0) [[likely]]
            return 0;
        const int handled = std::exchange(caller_of(thread).handled_error, 0);
        if (error == 0) error = handled;
        return std::exchange(thread.callback_ticks, {});
    }

    PARSCOPE_INLINE void count_untimed() {
        busy = site.pace.skip();
        thread.mpi_ticks += busy;
        site.counters.count_untimed(1, busy);
    }

    PARSCOPE_INLINE bool settle_untimed(bool found_nothing) {
        if (found_nothing) [[likely]] {
            thread.streak.add_untimed(busy);
            return false;
        }
        end = runtime::ticks();
        start = end - busy;
        return end_streak();
    }

    // An equal part of its time.
    PARSCOPE_INLINE Ticks share_among(size_t sharers) const {
        return sharers <= 1 ? busy : sharers == 2 ? busy / 2 : busy / sharers;
    }

    // After `run`, and only if `kept`.
    PARSCOPE_INLINE void log(const channel::Part& part) { thread.log.add(part); }

    PARSCOPE_INLINE Word finish() {
        thread.log.finish(kept, schema::EventKind::call, site.counters.id(), start, end, busy, 1);
        return result;
    }

    runtime::Thread& thread;
    CallSite& site;
    const Function& function;
    Word* const arguments;
    const bool concurrent;
    Word result = 0;
    int error = 0;  // the result, or else the code that an error handler was given
    Ticks start = 0;
    Ticks end = 0;
    Ticks busy = 0;
    bool kept = false;

private:
    PARSCOPE_INLINE channel::Now& now() const { return thread.lane->now; }

    PARSCOPE_INLINE bool end_streak() {
        if (thread.streak.is_open())
            start = clock::min(clock::max(thread.streak.close(now(), thread.log, start), start), end);
        busy = clock::min(busy, end - start);
        kept = thread.log.keeps(end, false);
        return true;
    }

    template <size_t arity>
    PARSCOPE_INLINE void call_next() {
        if constexpr (arity == any_arity) {
            result = forward(function, site.next, arguments);
        } else {
            result = forward<arity>(site.next, arguments);
        }
        error = as_int(result);
    }

    template <size_t arity>
    PARSCOPE_INLINE void time() {
        channel::Now& doing = now();
        doing.site = site.counters.id();
        doing.awaited_count = awaited_;
        doing.entered = start = runtime::ticks();
        call_next<arity>();
        end = clock::max(runtime::ticks(), start);
        now().entered = 0;
        busy = end - start;
        if (const Ticks in_callbacks = take_callback_ticks(); in_callbacks != 0) busy -= clock::min(busy, in_callbacks);
        site.counters.count_call(busy);
        thread.mpi_ticks += busy;
    }

    uint32_t awaited_ = 0;
};

template <Word (&body)(Call&), bool concurrent>
[[gnu::noinline]] Word compiled_for(runtime::Thread& thread, CallSite& site, Word* arguments) {
    Call call(thread, site, arguments, concurrent);
    return body(call);
}

// Compiles a frequent behaviour twice, so that a program whose threads take turns in MPI does not even test for locks.
template <Word (&body)(Call&)>
PARSCOPE_INLINE Word specialised(runtime::Thread& thread, CallSite& site, Word* arguments) {
    if (world.concurrent) [[unlikely]]
        return compiled_for<body, true>(thread, site, arguments);
    return compiled_for<body, false>(thread, site, arguments);
}

}  // namespace parscope::mpi
