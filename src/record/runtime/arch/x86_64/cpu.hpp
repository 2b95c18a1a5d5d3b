// What parscope knows of x86-64. arch.hpp says what each name means.
#pragma once

#include <cpuid.h>
#include <elf.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <ucontext.h>

#include <array>
#include <cstdint>
#include <cstring>

namespace parscope::arch {

inline constexpr uint16_t elf_machine = EM_X86_64;
inline constexpr uint32_t call_relocation = R_X86_64_JUMP_SLOT;
inline constexpr uint32_t address_relocation = R_X86_64_GLOB_DAT;
inline constexpr uint32_t pointer_relocation = R_X86_64_64;
inline constexpr const char* first_glibc = "GLIBC_2.2.5";
inline constexpr const char* first_glibc_with_c11 = "GLIBC_2.16";

inline constexpr uint32_t audit_architecture = 0xc000003e;  // AUDIT_ARCH_X86_64
inline constexpr long poll_call = SYS_poll;
inline constexpr long readlink_call = SYS_readlink;

[[gnu::always_inline]] inline long system_call(long call, const long (&words)[6]) {
    register long fourth asm("r10") = words[3];
    register long fifth asm("r8") = words[4];
    register long sixth asm("r9") = words[5];
    long result = call;
    asm volatile("syscall"
                 : "+a"(result)
                 : "D"(words[0]), "S"(words[1]), "d"(words[2]), "r"(fourth), "r"(fifth), "r"(sixth)
                 : "rcx", "r11", "memory");
    return result;
}

[[gnu::always_inline]] inline uint64_t ask_valgrind(const uint64_t (&request)[6]) {
    uint64_t answer = 0;
    asm volatile("rol $3, %%rdi; rol $13, %%rdi; rol $61, %%rdi; rol $51, %%rdi; xchg %%rbx, %%rbx"
                 : "+d"(answer)
                 : "a"(request)
                 : "cc", "memory");
    return answer;
}

inline constexpr const char* clock_source = " tsc ";

[[gnu::always_inline]] inline uint64_t cycle_counter() { return __builtin_ia32_rdtsc(); }

inline bool has_steady_cycle_counter() {
    constexpr unsigned power_leaf = 0x80000007;
    constexpr unsigned invariant_rate = 1U << 8;
    unsigned a = 0, b = 0, c = 0, d = 0;
    int access = PR_TSC_ENABLE;
    prctl(PR_GET_TSC, &access);
    return access == PR_TSC_ENABLE && __get_cpuid(power_leaf, &a, &b, &c, &d) != 0 && (d & invariant_rate) != 0;
}

inline constexpr bool counter_may_be_slow = false;
inline uint64_t counter_frequency() { return 0; }

using FloatState = uint32_t;  // MXCSR
inline constexpr FloatState usual_float_state = 0x1fa0;
inline constexpr FloatState irrelevant_float_bits = 0x805f;  // other flags, and flushing to zero

[[gnu::always_inline]] inline FloatState float_state() {
    FloatState state = 0;
    asm volatile("stmxcsr %0" : "=m"(state) : : "memory");
    return state;
}
[[gnu::always_inline]] inline void set_float_state(FloatState state) {
    asm volatile("ldmxcsr %0" : : "m"(state) : "memory");
}

inline constexpr uint32_t register_count = 17;
inline constexpr uint32_t stack_pointer = 7;
inline constexpr uint32_t frame_pointer = 6;
inline constexpr uint32_t return_address = 16;
inline constexpr uint8_t preserved_registers[] = {return_address, 6, 3, 12, 13, 14, 15};
inline constexpr bool has_link_register = false;
inline constexpr size_t argument_registers = 6;

inline uintptr_t copy_registers(const mcontext_t& context, uintptr_t* values) {
    static constexpr uint8_t places[register_count] = {REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI,
                                                       REG_RBP, REG_RSP, REG_R8,  REG_R9,  REG_R10, REG_R11,
                                                       REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP};
    for (uint32_t i = 0; i < register_count; i++) values[i] = context.gregs[places[i]];
    return context.gregs[REG_RIP];
}

[[gnu::always_inline]] inline uintptr_t capture_registers(uintptr_t* values) {
    uintptr_t pc = 0;
    asm volatile(
        "mov %%rbx, 24(%1); mov %%rbp, 48(%1); mov %%rsp, 56(%1); mov %%r12, 96(%1); mov %%r13, 104(%1);"
        "mov %%r14, 112(%1); mov %%r15, 120(%1); lea 0(%%rip), %0"
        : "=a"(pc)
        : "D"(values)
        : "memory");
    values[return_address] = pc;
    return pc;
}

[[gnu::always_inline]] inline uintptr_t callers_stack_pointer() {
    return reinterpret_cast<uintptr_t>(__builtin_frame_address(0)) + 2 * sizeof(uintptr_t);
}

inline constexpr uint32_t vector_length_register = 0;
inline uintptr_t vector_length() { return 0; }

inline uintptr_t without_signature(uintptr_t address) { return address; }

inline constexpr uintptr_t sigreturn_code = 0;
inline constexpr size_t registers_in_signal_frame = 0;
inline constexpr size_t tid_in_pthread = 720;
inline constexpr uintptr_t red_zone = 128;

inline void shift_context(mcontext_t& machine, intptr_t shift) {
    if (machine.fpregs != nullptr)
        machine.fpregs = reinterpret_cast<fpregset_t>(reinterpret_cast<char*>(machine.fpregs) + shift);
}

inline bool follows_call_through_pointer(const void* address) {
    const auto* after = static_cast<const uint8_t*>(address);
    return after[-5] != 0xe8 && (after[-6] != 0xff || after[-5] != 0x15);  // neither `call f` nor `call *f@GOT`
}

// `jmp *2(%rip)`, and the address.
inline std::array<uint32_t, 4> jump_to(uintptr_t target) {
    return {0x000225ff, 0xcccc0000, static_cast<uint32_t>(target), static_cast<uint32_t>(target >> 32)};
}

inline uintptr_t target_of_direct_call(const uint8_t (&code)[8], uintptr_t end) {
    int32_t distance = 0;
    memcpy(&distance, code + 4, sizeof distance);
    return code[3] == 0xe8 ? end + distance : 0;
}

// Of opcode FF, from its ModRM and SIB bytes.
inline int indirect_call_size(uint8_t modrm, uint8_t sib) {
    const int mode = modrm >> 6;
    const bool has_sib = mode != 3 && (modrm & 7) == 4;
    const bool has_no_base = mode == 0 && ((has_sib ? sib : modrm) & 7) == 5;
    if ((modrm >> 3 & 7) != 2) return 0;
    return 2 + (has_sib ? 1 : 0) + (mode == 1 ? 1 : mode == 2 || has_no_base ? 4 : 0);
}

inline bool is_indirect_call(const uint8_t (&code)[8], uintptr_t /*end*/) {
    for (int size = 2; size <= 7; size++)
        if (code[8 - size] == 0xff && indirect_call_size(code[9 - size], size > 2 ? code[10 - size] : 0) == size)
            return true;
    return false;
}

// After an optional ENDBR64 and BND prefix.
inline bool is_jump(const uint8_t (&code)[8]) {
    const uint8_t* at = code + (memcmp(code, "\xf3\x0f\x1e\xfa", 4) == 0 ? 4 : 0);
    if (*at == 0xf2) at++;
    return at[0] == 0xe9 || (at[0] == 0xff && at[1] == 0x25);
}

}  // namespace parscope::arch
