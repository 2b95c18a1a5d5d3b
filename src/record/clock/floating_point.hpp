// Keeps parscope's arithmetic from showing in the program, which may test the floating-point flags, trap them, or have
// set another rounding mode. Inside the program, all arithmetic on `double` is done in `keeping_float_state`.
#pragma once

#include <cstdint>

namespace parscope::clock {

// Setting the state is slow. So parscope's is that of nearly every program: the default, after an inexact result.
class KeepFloatState {
public:
    [[gnu::always_inline]] KeepFloatState() {
        if ((saved_ & ~irrelevant) != own) [[unlikely]]
            set(own);
    }
    KeepFloatState(const KeepFloatState&) = delete;
    KeepFloatState& operator=(const KeepFloatState&) = delete;
    [[gnu::always_inline]] ~KeepFloatState() {
        if (get() != saved_) [[unlikely]]
            set(saved_);
    }

    // Where this holds, arithmetic that can only be inexact leaves no trace. It is quicker than keeping the state.
    [[gnu::always_inline]] static bool hides_rounding() { return (get() & ~irrelevant) == own; }

private:
#if defined(__x86_64__)
    using State = uint32_t;  // MXCSR
    static constexpr State own = 0x1fa0;
    static constexpr State irrelevant = 0x805f;  // other flags, and flushing to zero

    [[gnu::always_inline]] static State get() {
        State state = 0;
        asm volatile("stmxcsr %0" : "=m"(state) : : "memory");
        return state;
    }
    [[gnu::always_inline]] static void set(State state) { asm volatile("ldmxcsr %0" : : "m"(state) : "memory"); }
#else
    using State = uint64_t;  // FPCR above FPSR
    static constexpr State own = 0x10;
    static constexpr State irrelevant = 0x01000000'ffffffef;

    [[gnu::always_inline]] static State get() {
        State control = 0;
        State status = 0;
        asm volatile("mrs %0, fpcr; mrs %1, fpsr" : "=r"(control), "=r"(status) : : "memory");
        return control << 32 | status;
    }
    [[gnu::always_inline]] static void set(State state) {
        asm volatile("msr fpcr, %0; msr fpsr, %1" : : "r"(state >> 32), "r"(state & UINT32_MAX) : "memory");
    }
#endif

    State saved_ = get();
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
