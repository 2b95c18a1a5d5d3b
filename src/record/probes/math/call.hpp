// Times one call of a mathematical library, and adds it to its thread's metrics for that function and size.
#pragma once

#include <bit>
#include <span>

#include "record/clock/floating_point.hpp"
#include "record/probes/math/symbol.hpp"
#include "record/runtime/flat_map.hpp"
#include "record/runtime/series.hpp"
#include "record/runtime/stepping.hpp"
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

// A thread's calls of one function with about one size. Never freed.
struct SizeClass {
    runtime::Series<schema::Math> series;
    runtime::Stride stride;
};

// What a call with the very same function and sizes has added to its series.
struct KnownCall {
    uint64_t key = 0;
    runtime::Stride* stride = nullptr;
    schema::InProcess<schema::Math>* metrics = nullptr;
    double flops = 0;
    double m = 0;
    double n = 0;
    double k = 0;
};

struct Caller {
    static constexpr int known_bits = 7;

    const Arguments* in_progress = nullptr;
    uintptr_t return_address = 0;  // these two are of that call
    runtime::Series<schema::Math> series;
    bool is_large = false;
    bool has_called_others = false;  // whether that call has made any that would else be counted
    runtime::FlatMap<SizeClass*> by_size;
    SizeClass not_counted;
    runtime::Allowance allowance{schema::Loss::stepped_down_math, 3};
    KnownCall known_calls[1 << known_bits];

    [[gnu::always_inline]] KnownCall& place_for(uint64_t key) {
        return known_calls[key * 0x9e3779b97f4a7c15 >> (64 - known_bits)];
    }
};

// How many threads are in a call for which the library may be using its own threads.
[[gnu::visibility("hidden")]] extern constinit std::atomic<uint32_t> large_calls;

Caller* caller_slowly(const Trampoline& trampoline, const Arguments& arguments);
[[gnu::cold]] SizeClass& add_size(Caller& caller, const Function& function, const Work& work);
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
        caller->has_called_others = true;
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

// Positive doubles are in the order of their bits.
[[gnu::always_inline]] inline bool is_below(double value, double bound) {
    return std::bit_cast<int64_t>(value) < std::bit_cast<int64_t>(bound);
}

[[gnu::always_inline]] inline bool may_use_threads(const Work& work) { return !is_below(work.flops, 20'000); }

// `is_hidden` says that the program's floating-point state `hides_rounding`, as it nearly always does.
template <bool is_hidden, class Compute>
[[gnu::always_inline]] inline auto compute(Compute arithmetic) {
    if constexpr (is_hidden) return arithmetic();
    return clock::keeping_float_state(arithmetic);
}

// Where it is not `is_even`, a call may take any time, whatever its size.
template <bool is_hidden = false>
[[gnu::always_inline]] inline SizeClass& count_call(Caller& caller, const Trampoline& trampoline, Arguments& arguments,
                                                    const Work& work, bool is_even = true) {
    const auto& function = *static_cast<const Function*>(trampoline.about);
    SizeClass* const* known = caller.by_size.find(key_of(function, work));
    SizeClass& size = known != nullptr ? **known : add_size(caller, function, work);
    const runtime::Series<schema::Math> series = size.series;
    const bool is_timed = !size.stride.skips();
    runtime::Thread& thread = *runtime::current_thread;
    caller.in_progress = &arguments;
    caller.return_address = arguments.return_address();
    caller.series = series;
    caller.has_called_others = false;
    caller.is_large = may_use_threads(work) && trampoline.detail == 0;
    if (caller.is_large) large_calls.fetch_add(1, std::memory_order_relaxed);

    const Ticks start = series->since = is_timed ? runtime::ticks() : Ticks(0);
    pass_on(trampoline, arguments, function.stack_words);
    const Ticks end = is_timed ? clock::max(runtime::ticks(), start) : Ticks(0);

    if (caller.is_large) large_calls.fetch_sub(1, std::memory_order_relaxed);
    caller.is_large = false;
    caller.in_progress = nullptr;
    series->since = 0;
    series->calls++;
    const int64_t whole_flops = compute<is_hidden>([&] {
        series->flops += work.flops;
        series->m += static_cast<double>(static_cast<int64_t>(work.m));
        series->n += static_cast<double>(static_cast<int64_t>(work.n));
        series->k += static_cast<double>(static_cast<int64_t>(work.k));
        return static_cast<int64_t>(std::min(work.flops, 1e18));
    });
    if (!is_timed) {
        size.stride.skip();
        return size;
    }
    series->time += end - start;
    if (is_even) series->time += size.stride.time(caller.allowance, start, end);
    if (size.stride.has_stepped_down()) series->is_estimated = 1;
    series->latest_flops = work.flops;
    series->latest_time = end - start;
    series->latest = end;
    if (&thread == runtime::current_thread && series.id != 0)
        thread.spans.add(series.id, schema::Math::Span::call, start, end, whole_flops);
    return size;
}

}  // namespace parscope::math
