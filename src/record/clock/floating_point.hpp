// Keeps parscope's arithmetic from showing in the program, which may test the floating-point flags, trap them, or have
// set another rounding mode. Inside the program, all arithmetic on `double` is done in `keeping_float_state`.
#pragma once

#include "record/runtime/arch/arch.hpp"

namespace parscope::clock {

// Setting the state is slow. So parscope's is that of nearly every program: the default, after an inexact result.
class KeepFloatState {
public:
    [[gnu::always_inline]] KeepFloatState() {
        if ((saved_ & ~arch::irrelevant_float_bits) != arch::usual_float_state) [[unlikely]]
            arch::set_float_state(arch::usual_float_state);
    }
    KeepFloatState(const KeepFloatState&) = delete;
    KeepFloatState& operator=(const KeepFloatState&) = delete;
    [[gnu::always_inline]] ~KeepFloatState() {
        if (arch::float_state() != saved_) [[unlikely]]
            arch::set_float_state(saved_);
    }

    // Where this holds, arithmetic that can only be inexact leaves no trace. It is quicker than keeping the state.
    [[gnu::always_inline]] static bool hides_rounding() {
        return (arch::float_state() & ~arch::irrelevant_float_bits) == arch::usual_float_state;
    }

private:
    arch::FloatState saved_ = arch::float_state();
};

// The compiler moves arithmetic past a change of the state, but not out of a call that has effects.
template <class Compute>
[[gnu::noinline]] auto compute_in_one_call(Compute& compute) {
    asm volatile("" ::: "memory");
    return compute();
}

// Returns what `compute` does. A `double` may be copied outside it, but not compared or converted.
template <class Compute>
[[gnu::always_inline]] inline auto keeping_float_state(Compute compute) {
    const KeepFloatState keep;
    return compute_in_one_call(compute);
}

}  // namespace parscope::clock
