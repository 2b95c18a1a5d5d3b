#include "record/probes/math/shortcut.hpp"

#include "record/runtime/guards.hpp"

namespace parscope::math {
namespace {

using runtime::Shortcut;

constexpr int bits_of_size = 16;

const AlgebraFunction& algebra_of(const Trampoline& trampoline) {
    return *static_cast<const AlgebraFunction*>(trampoline.about);
}

uint64_t key_of_function(const Trampoline& trampoline) {
    return uint64_t{number_of(trampoline) + 1} << AlgebraFunction::max_sizes * bits_of_size;
}

size_t place_of_size(const AlgebraFunction& function, size_t index, uint8_t convention) {
    return function.reads[index].place + ((convention & has_result_first) != 0 ? 1 : 0);
}

// 0 if one is negative or large.
template <class Size>
[[gnu::always_inline]] inline uint64_t with_sizes(uint64_t key, size_t count, Size size_at) {
    uint64_t all = 0;
    for (size_t i = 0; i < count; i++) {
        const auto size = static_cast<uint64_t>(size_at(i));
        all |= size;
        key |= size << i * bits_of_size;
    }
    return all >> bits_of_size == 0 ? key : 0;
}

[[gnu::always_inline]] inline Caller* own_caller() {
    const runtime::Thread* thread = runtime::current_thread;
    return thread == nullptr ? nullptr : static_cast<Caller*>(thread->math);
}

// As `caller_for` decides it.
bool passes_inner_call(const Shortcut& /*shortcut*/, const Word* words) {
    Caller* const caller = own_caller();
    if (caller == nullptr || reinterpret_cast<Word>(words) >= reinterpret_cast<Word>(caller->in_progress)) return false;
    return caller->has_called_others = true;
}

// The sums are whole numbers, and adding those leaves the floating-point flags alone.
template <bool by_reference, bool is_wide, size_t count>
bool counts_known_call(const Shortcut& shortcut, const Word* words) {
    Caller* const caller = own_caller();
    if (caller == nullptr) [[unlikely]]
        return false;
    if (caller->in_progress != nullptr) [[unlikely]]
        return shortcut.detail && passes_inner_call(shortcut, words);
    if (shortcut.detail && (large_calls.load(std::memory_order_relaxed) != 0 || runtime::own_work != 0)) [[unlikely]]
        return false;
    const uint64_t key = with_sizes(
        shortcut.key, count, [&](size_t i) { return integer_in<by_reference>(words[shortcut.words[i]], is_wide); });
    const KnownCall& known = caller->place_for(key);
    if (key == 0 || known.key != key || !known.stride->skips()) [[unlikely]]
        return false;
    known.stride->skip();
    auto& metrics = *known.metrics;
    metrics.calls++;
    metrics.flops += known.flops;
    metrics.n += known.n;
    if constexpr (count > 1) {
        metrics.m += known.m;
        metrics.k += known.k;
    }
    return true;
}

template <bool by_reference, bool is_wide>
auto* counting_function(size_t count) {
    return count == 1   ? counts_known_call<by_reference, is_wide, 1>
           : count == 2 ? counts_known_call<by_reference, is_wide, 2>
                        : counts_known_call<by_reference, is_wide, 3>;
}

Shortcut shortcut_for(const Trampoline& trampoline, uint8_t convention) {
    const AlgebraFunction& function = algebra_of(trampoline);
    const bool is_wide = (convention & has_wide_integers) != 0;
    const auto choose = function.interface == Interface::fortran
                            ? (is_wide ? counting_function<true, true> : counting_function<true, false>)
                            : (is_wide ? counting_function<false, true> : counting_function<false, false>);
    Shortcut shortcut{
        .takes = choose(function.read_count), .key = key_of_function(trampoline), .detail = trampoline.detail != 0};
    for (size_t i = 0; i < function.read_count; i++)
        shortcut.words[i] = Shortcut::word_of(place_of_size(function, i, convention));
    return shortcut;
}

}  // namespace

uint64_t key_of_call(const Trampoline& trampoline, const Arguments& arguments, uint8_t convention) {
    const AlgebraFunction& function = algebra_of(trampoline);
    if (!function.has_only_sizes || (convention & calls_others) != 0) return 0;
    const bool is_wide = (convention & has_wide_integers) != 0;
    return with_sizes(key_of_function(trampoline), function.read_count, [&](size_t i) {
        const Word argument = arguments[place_of_size(function, i, convention)];
        return function.interface == Interface::fortran ? integer_in<true>(argument, is_wide)
                                                        : integer_in<false>(argument, is_wide);
    });
}

// Without a frame, the calls that it made would be taken for the program's.
void remember_call(Caller& caller, const Trampoline& trampoline, uint8_t convention, uint64_t key, SizeClass& size,
                   const Work& work) {
    constexpr double max_whole = 0x1p52;
    const auto& sums = *size.series.metrics;
    KnownCall& known = caller.place_for(key);
    if ((convention & calls_others) != 0 || may_use_threads(work) || size.series.id == 0 ||
        !is_below(sums.flops, max_whole) || !is_below(sums.m, max_whole) || !is_below(sums.n, max_whole) ||
        !is_below(sums.k, max_whole)) {
        known.key = 0;
    } else if (size.stride.has_stepped_down()) {
        const auto exactly = [](uint64_t whole) { return static_cast<double>(static_cast<int64_t>(whole)); };
        known = {key, &size.stride, size.series.metrics, work.flops, exactly(work.m), exactly(work.n), exactly(work.k)};
        set_shortcut(trampoline, shortcut_for(trampoline, convention));
    }
}

// LAPACKE passes more floating-point numbers than a shortcut keeps.
void hasten_inner_calls(const Trampoline& trampoline) {
    const Interface interface = algebra_of(trampoline).interface;
    if ((interface == Interface::fortran || interface == Interface::cblas) && !has_shortcut(trampoline))
        set_shortcut(trampoline, {.takes = passes_inner_call});
}

}  // namespace parscope::math
