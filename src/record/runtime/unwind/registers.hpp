// The machine's integer registers, by their DWARF numbers.
#pragma once

#include <ucontext.h>

#include <cstdint>

namespace parscope::runtime {

#if defined(__x86_64__)
inline constexpr uint32_t register_count = 17;
inline constexpr uint32_t stack_pointer = 7;
inline constexpr uint32_t frame_pointer = 6;
inline constexpr uint32_t return_address = 16;
inline constexpr uint8_t preserved_registers[] = {return_address, 6, 3, 12, 13, 14, 15};
inline constexpr bool has_link_register = false;
#elif defined(__aarch64__)
inline constexpr uint32_t register_count = 32;
inline constexpr uint32_t stack_pointer = 31;
inline constexpr uint32_t frame_pointer = 29;
inline constexpr uint32_t return_address = 30;
inline constexpr uint8_t preserved_registers[] = {return_address, 29, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28};
inline constexpr bool has_link_register = true;
#else
#error "parscope can walk the stacks of x86-64 and AArch64 only"
#endif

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
#if defined(__x86_64__)
    static constexpr uint8_t places[register_count] = {REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI,
                                                       REG_RBP, REG_RSP, REG_R8,  REG_R9,  REG_R10, REG_R11,
                                                       REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP};
    for (uint32_t i = 0; i < register_count; i++) registers.value[i] = context.gregs[places[i]];
    registers.pc = context.gregs[REG_RIP];
#else
    for (uint32_t i = 0; i < stack_pointer; i++) registers.value[i] = context.regs[i];
    registers.value[stack_pointer] = context.sp;
    registers.pc = context.pc;
#endif
    return registers;
}

// Those that are preserved, in the function that this is inlined into.
[[gnu::always_inline]] inline void capture(Registers& registers) {
    registers.was_interrupted = true;
#if defined(__x86_64__)
    asm volatile(
        "mov %%rbx, 24(%1); mov %%rbp, 48(%1); mov %%rsp, 56(%1); mov %%r12, 96(%1); mov %%r13, 104(%1);"
        "mov %%r14, 112(%1); mov %%r15, 120(%1); lea 0(%%rip), %0"
        : "=a"(registers.pc)
        : "D"(registers.value)
        : "memory");
    registers.value[return_address] = registers.pc;
#else
    asm volatile(
        "stp x19, x20, [%1, #152]; stp x21, x22, [%1, #168]; stp x23, x24, [%1, #184]; stp x25, x26, [%1, #200];"
        "stp x27, x28, [%1, #216]; stp x29, x30, [%1, #232]; mov x9, sp; str x9, [%1, #248]; adr %0, ."
        : "=r"(registers.pc)
        : "r"(registers.value)
        : "x9", "memory");
#endif
}

// AArch64 may sign a return address in its upper bits.
inline uintptr_t without_signature(uintptr_t address) {
#if defined(__aarch64__)
    asm("mov x30, %0; hint #7; mov %0, x30" : "+r"(address) : : "x30");  // XPACLRI, which older cores skip
#endif
    return address;
}

}  // namespace parscope::runtime
