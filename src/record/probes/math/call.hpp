// Times one call of a mathematical library, and adds it to its thread's metrics for that function and size.
#pragma once

#include <bit>
#include <span>

#include "record/clock/floating_point.hpp"
#include "record/probes/math/symbol.hpp"
#include "record/runtime/flat_map.hpp"
#include "record/runtime/series.hpp"
#include "record/runtime/thread.hpp"
#include "record/runtime/trampoline.hpp"
#include "schema/code.hpp"

namespace parscope::math {

using runtime::Arguments;
using runtime::Trampoline;
using runtime::Word;

enum class Operations : uint8_t { nominal, typical, unknown };

// A symbol that is counted. A trampoline is `about` one, and its `detail` is 1 for calls from within such a library.
struct Function {
    Spelling name;
    uint32_t number = 0;  // from 1
    Task task = Task::other;
    uint8_t stack_words = 0;
};

struct Work {
    double flops = 0;
    uint64_t m = 0;
    uint64_t n = 0;
    uint64_t k = 0;
    Operations operations = Operations::nominal;
};

struct Caller {
    const Arguments* in_progress = nullptr;
    uintptr_t return_address = 0;  // these two are of that call
    runtime::Series<schema::Math> series;
    bool is_large = false;
    runtime::FlatMap<runtime::Series<schema::Math>> by_size;
};

// How many threads are in a call for which the library may be using its own threads.
[[gnu::visibility("hidden")]] extern constinit std::atomic<uint32_t> large_calls;

Caller* caller_slowly(const Trampoline& trampoline, const Arguments& arguments);
[[gnu::cold]] runtime::Series<schema::Math> add_size(Caller& caller, const Function& function, const Work& work);
void note_library(std::span<const char> range);
void forget_series();
void take_over(runtime::Thread& thread);
void abandon_call(Caller& caller);

// Null if the call is not to be counted: it is part of another, or the process is not measured.
[[gnu::always_inline]] inline Caller* caller_for(const Trampoline& trampoline, const Arguments& arguments) {
    const runtime::Thread* thread = runtime::current_thread;
    if (auto* caller = thread == nullptr ? nullptr : static_cast<Caller*>(thread->math)) [[likely]] {
        if (caller->in_progress == nullptr && trampoline.detail == 0) [[likely]]
            return caller;
        if (&arguments < caller->in_progress && trampoline.detail != 0) return nullptr;
    }
    return caller_slowly(trampoline, arguments);
}

// 0 for no size, and k for up to 2^(k-1).
[[gnu::always_inline]] inline uint64_t size_class(uint64_t size) { return schema::size_key(size); }

[[gnu::always_inline]] inline uint64_t key_of(const Function& function, const Work& work) {
    return uint64_t{function.number} << 32 | static_cast<uint64_t>(work.operations) << 24 | size_class(work.m) << 16 |
           size_class(work.n) << 8 | size_class(work.k);
}

// `is_hidden` says that the program's floating-point state `hides_rounding`, as it nearly always does.
template <bool is_hidden, class Compute>
[[gnu::always_inline]] inline auto compute(Compute arithmetic) {
    if constexpr (is_hidden) return arithmetic();
    return clock::keeping_float_state(arithmetic);
}

template <bool is_hidden = false>
[[gnu::always_inline]] inline void count_call(Caller& caller, const Trampoline& trampoline, Arguments& arguments,
                                              const Work& work) {
    constexpr double min_for_threads = 20'000;  // positive doubles are in the order of their bits
    const auto& function = *static_cast<const Function*>(trampoline.about);
    const auto* known = caller.by_size.find(key_of(function, work));
    const runtime::Series<schema::Math> series = known != nullptr ? *known : add_size(caller, function, work);
    runtime::Thread& thread = *runtime::current_thread;
    caller.in_progress = &arguments;
    caller.return_address = arguments.return_address();
    caller.series = series;
    caller.is_large =
        std::bit_cast<int64_t>(work.flops) >= std::bit_cast<int64_t>(min_for_threads) && trampoline.detail == 0;
    if (caller.is_large) large_calls.fetch_add(1, std::memory_order_relaxed);

    const Ticks start = series->since = runtime::ticks();
    pass_on(trampoline, arguments, function.stack_words);
    const Ticks end = runtime::ticks();

    if (caller.is_large) large_calls.fetch_sub(1, std::memory_order_relaxed);
    caller.is_large = false;
    caller.in_progress = nullptr;
    series->since = 0;
    series->calls++;
    series->time += end - start;
    const int64_t whole_flops = compute<is_hidden>([&] {
        series->flops += work.flops;
        series->m += static_cast<double>(static_cast<int64_t>(work.m));
        series->n += static_cast<double>(static_cast<int64_t>(work.n));
        series->k += static_cast<double>(static_cast<int64_t>(work.k));
        return static_cast<int64_t>(std::min(work.flops, 1e18));
    });
    series->latest_flops = work.flops;
    series->latest_time = end - start;
    series->latest = end;
    if (&thread == runtime::current_thread && series.id != 0)
        thread.spans.add(series.id, schema::Math::Span::call, start, end, whole_flops);
}

}  // namespace parscope::math
