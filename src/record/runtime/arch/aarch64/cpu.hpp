// What parscope knows of AArch64. arch.hpp says what each name means.
#pragma once

#include <elf.h>
#include <sys/auxv.h>
#include <sys/syscall.h>
#include <ucontext.h>

#include <array>
#include <csignal>
#include <cstddef>
#include <cstdint>
#include <cstring>

namespace parscope::arch {

inline constexpr uint16_t elf_machine = EM_AARCH64;
inline constexpr uint32_t call_relocation = R_AARCH64_JUMP_SLOT;
inline constexpr uint32_t address_relocation = R_AARCH64_GLOB_DAT;
inline constexpr uint32_t pointer_relocation = R_AARCH64_ABS64;
inline constexpr const char* first_glibc = "GLIBC_2.17";
inline constexpr const char* first_glibc_with_c11 = first_glibc;

inline constexpr uint32_t audit_architecture = 0xc00000b7;  // AUDIT_ARCH_AARCH64
inline constexpr long poll_call = SYS_ppoll;
inline constexpr long readlink_call = SYS_readlinkat;

[[gnu::always_inline]] inline long system_call(long call, const long (&words)[6]) {
    long result = 0;
    asm volatile("mov x8, %1; ldp x0, x1, [%2]; ldp x2, x3, [%2, 16]; ldp x4, x5, [%2, 32]; svc 0; mov %0, x0"
                 : "=r"(result)
                 : "r"(call), "r"(words)
                 : "x0", "x1", "x2", "x3", "x4", "x5", "x8", "memory");
    return result;
}

[[gnu::always_inline]] inline uint64_t ask_valgrind(const uint64_t (&request)[6]) {
    uint64_t answer = 0;
    asm volatile(
        "mov x3, %0; mov x4, %1; ror x12, x12, 3; ror x12, x12, 13; ror x12, x12, 51; ror x12, x12, 61;"
        "orr x10, x10, x10; mov %0, x3"
        : "+r"(answer)
        : "r"(request)
        : "x3", "x4", "cc", "memory");
    return answer;
}

inline constexpr const char* clock_source = " arch_sys_counter ";

[[gnu::always_inline]] inline uint64_t cycle_counter() {
    uint64_t ticks = 0;
    asm volatile("mrs %0, cntvct_el0" : "=r"(ticks));
    return ticks;
}

inline bool has_steady_cycle_counter() { return true; }

inline constexpr bool counter_may_be_slow = true;

inline uint64_t counter_frequency() {
    uint64_t hertz = 0;
    asm volatile("mrs %0, cntfrq_el0" : "=r"(hertz));
    return hertz & UINT32_MAX;
}

using FloatState = uint64_t;  // FPCR above FPSR
inline constexpr FloatState usual_float_state = 0x10;
inline constexpr FloatState irrelevant_float_bits = 0x01000000'ffffffef;

[[gnu::always_inline]] inline FloatState float_state() {
    FloatState control = 0;
    FloatState status = 0;
    asm volatile("mrs %0, fpcr; mrs %1, fpsr" : "=r"(control), "=r"(status) : : "memory");
    return control << 32 | status;
}
[[gnu::always_inline]] inline void set_float_state(FloatState state) {
    asm volatile("msr fpcr, %0; msr fpsr, %1" : : "r"(state >> 32), "r"(state & UINT32_MAX) : "memory");
}

inline constexpr uint32_t register_count = 32;
inline constexpr uint32_t stack_pointer = 31;
inline constexpr uint32_t frame_pointer = 29;
inline constexpr uint32_t return_address = 30;
inline constexpr uint8_t preserved_registers[] = {return_address, 29, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28};
inline constexpr bool has_link_register = true;
inline constexpr size_t argument_registers = 8;

inline uintptr_t copy_registers(const mcontext_t& context, uintptr_t* values) {
    for (uint32_t i = 0; i < stack_pointer; i++) values[i] = context.regs[i];
    values[stack_pointer] = context.sp;
    return context.pc;
}

[[gnu::always_inline]] inline uintptr_t capture_registers(uintptr_t* values) {
    uintptr_t pc = 0;
    asm volatile(
        "stp x19, x20, [%1, #152]; stp x21, x22, [%1, #168]; stp x23, x24, [%1, #184]; stp x25, x26, [%1, #200];"
        "stp x27, x28, [%1, #216]; stp x29, x30, [%1, #232]; mov x9, sp; str x9, [%1, #248]; adr %0, ."
        : "=r"(pc)
        : "r"(values)
        : "x9", "memory");
    return pc;
}

// The frame pointer may point anywhere in the frame.
[[gnu::always_inline]] inline uintptr_t callers_stack_pointer() {
#ifdef __clang__
    return reinterpret_cast<uintptr_t>(__builtin_sponentry());
#else
    return reinterpret_cast<uintptr_t>(__builtin_dwarf_cfa());
#endif
}

inline constexpr uint32_t vector_length_register = 46;  // VG: the words in a register of SVE

inline uintptr_t vector_length() {
    constexpr unsigned long has_sve = 1 << 22;  // HWCAP_SVE
    uintptr_t words = 0;
    if ((getauxval(AT_HWCAP) & has_sve) != 0)
        asm volatile(".inst 0x04e0e3e9; mov %0, x9" : "=r"(words) : : "x9");  // CNTD x9
    return words;
}

inline uintptr_t without_signature(uintptr_t address) {
    asm("mov x30, %0; hint #7; mov %0, x30" : "+r"(address) : : "x30");  // XPACLRI, which older cores skip
    return address;
}

inline constexpr uintptr_t sigreturn_code = 0xd4000001'd2801168;  // mov x8, #139; svc #0
inline constexpr size_t registers_in_signal_frame = sizeof(siginfo_t) + offsetof(ucontext_t, uc_mcontext.regs);
inline constexpr size_t tid_in_pthread = 208;
inline constexpr uintptr_t red_zone = 0;

// Registers that do not fit in the context, such as SVE's, are pointed to by one of its records.
inline void shift_context(mcontext_t& machine, intptr_t shift) {
    constexpr uint32_t extra_magic = 0x45585401;
    struct Record {
        uint32_t magic;
        uint32_t size;
        uint64_t data;
    };
    for (unsigned char* at = machine.__reserved; reinterpret_cast<Record*>(at)->size != 0;) {
        Record& record = *reinterpret_cast<Record*>(at);
        if (record.magic == extra_magic) record.data += shift;
        at += record.size;
    }
}

inline uint32_t instruction_at(const uint8_t* code) {
    uint32_t instruction = 0;
    memcpy(&instruction, code, sizeof instruction);
    return instruction;
}

inline constexpr uint32_t opcode_of_bl = 0b100101;

inline bool follows_call_through_pointer(const void* address) {
    return instruction_at(static_cast<const uint8_t*>(address) - 4) >> 26 != opcode_of_bl;
}

// `ldr x16, 8` and `br x16`, and the address.
inline std::array<uint32_t, 4> jump_to(uintptr_t target) {
    return {0x58000050, 0xd61f0200, static_cast<uint32_t>(target), static_cast<uint32_t>(target >> 32)};
}

inline uintptr_t target_of_direct_call(const uint8_t (&code)[8], uintptr_t end) {
    const uint32_t last = instruction_at(code + 4);
    return end % 4 == 0 && last >> 26 == opcode_of_bl ? end - 4 + (static_cast<int32_t>(last << 6) >> 4) : 0;
}

inline bool is_indirect_call(const uint8_t (&code)[8], uintptr_t end) {
    return end % 4 == 0 && (instruction_at(code + 4) & 0xfefff000) == 0xd63f0000;  // BLR, authenticated or not
}

// After an optional BTI. A PLT entry begins with ADRP x16.
inline bool is_jump(const uint8_t (&code)[8]) {
    const uint32_t first = instruction_at(instruction_at(code) == 0xd503245f ? code + 4 : code);
    return (first & 0x9f00001f) == 0x90000010 || first >> 26 == 0b000101;
}

}  // namespace parscope::arch
