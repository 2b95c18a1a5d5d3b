// The machine's integer registers, by their DWARF numbers.
#pragma once

#include "record/runtime/arch/arch.hpp"

namespace parscope::runtime {

using arch::frame_pointer;
using arch::has_link_register;
using arch::preserved_registers;
using arch::register_count;
using arch::return_address;
using arch::stack_pointer;
using arch::without_signature;

// One frame's.
struct Registers {
    uintptr_t value[register_count];
    uintptr_t pc;
    bool was_interrupted;  // so `pc` is the next instruction, not a return address

    uintptr_t sp() const { return value[stack_pointer]; }

    // A return address may be past the end of its function, or on the next line.
    uintptr_t instruction() const { return was_interrupted ? pc : pc - 1; }
};

inline Registers registers_in(const mcontext_t& context) {
    Registers registers;
    registers.was_interrupted = true;
    registers.pc = arch::copy_registers(context, registers.value);
    return registers;
}

// Those that are preserved, in the function that this is inlined into.
[[gnu::always_inline]] inline void capture(Registers& registers) {
    registers.was_interrupted = true;
    registers.pc = arch::capture_registers(registers.value);
}

}  // namespace parscope::runtime
