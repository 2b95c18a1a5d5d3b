#include "record/probes/sampler/signal_frame.hpp"

#include <cstddef>
#include <cstring>

#include "record/runtime/unwind/registers.hpp"

static_assert(sizeof(parscope::sampler::Delivery) == 32 && SIG_SETMASK == 2);

// It leaves nothing on the stack, nor on a shadow stack, so the next handler returns straight to `sigreturn`.
#if defined(__x86_64__)
asm(R"(
    .pushsection .text
    .balign 16
    .globl parscope_on_signal
    .hidden parscope_on_signal
    .type parscope_on_signal, @function
parscope_on_signal:
    .cfi_startproc
    endbr64
    mov %rsp, %r8
    .irp word, %rdi, %rsi, %rdx, $0, $0, $0, $0
    pushq \word
    .cfi_adjust_cfa_offset 8
    .endr
    mov %rsp, %rcx
    call parscope_route_signal
    .irp register, %r8, %rax, %rcx, %r9, %rdx, %rsi, %rdi
    pop \register
    .cfi_adjust_cfa_offset -8
    .endr
    test %r8, %r8
    jnz 1f
    ret
1:  add %rax, %rsp
    add %rax, %rsi
    add %rax, %rdx
    jrcxz 2f
    .irp register, %rdi, %rsi, %rdx, %r9
    push \register
    .cfi_adjust_cfa_offset 8
    .endr
    mov $2, %edi
    mov %rsp, %rsi
    xor %edx, %edx
    mov $8, %r10d
    mov $14, %eax  # rt_sigprocmask
    syscall
    .irp register, %r9, %rdx, %rsi, %rdi
    pop \register
    .cfi_adjust_cfa_offset -8
    .endr
2:  xor %eax, %eax
    jmp *%r8
    .cfi_endproc
    .size parscope_on_signal, . - parscope_on_signal
    .popsection
)");
#else
asm(R"(
    .pushsection .text
    .balign 16
    .globl parscope_on_signal
    .hidden parscope_on_signal
    .type parscope_on_signal, %function
parscope_on_signal:
    .cfi_startproc
    hint 34  // bti c
    mov x4, sp
    stp xzr, xzr, [sp, -64]!
    .cfi_adjust_cfa_offset 64
    stp xzr, xzr, [sp, 16]
    stp x0, x1, [sp, 32]
    stp x2, x30, [sp, 48]
    .cfi_rel_offset x30, 56
    mov x3, sp
    bl parscope_route_signal
    ldp x16, x9, [sp]
    ldp x10, x11, [sp, 16]
    ldp x12, x13, [sp, 32]
    ldp x14, x30, [sp, 48]
    .cfi_restore x30
    add sp, sp, 64
    .cfi_adjust_cfa_offset -64
    cbnz x16, 1f
    ret
1:  add sp, sp, x9
    add x29, x29, x9
    cbz x10, 2f
    str x11, [sp, -16]!
    .cfi_adjust_cfa_offset 16
    mov x0, 2
    mov x1, sp
    mov x2, 0
    mov x3, 8
    mov x8, 135  // rt_sigprocmask
    svc 0
    add sp, sp, 16
    .cfi_adjust_cfa_offset -16
2:  mov x0, x12
    add x1, x13, x9
    add x2, x14, x9
    br x16
    .cfi_endproc
    .size parscope_on_signal, . - parscope_on_signal
    .popsection
)");
#endif

namespace parscope::sampler {
namespace {

#if defined(__x86_64__)
constexpr uintptr_t red_zone = 128;

void shift_inner_pointers(mcontext_t& machine, intptr_t shift) {
    if (machine.fpregs != nullptr)
        machine.fpregs = reinterpret_cast<fpregset_t>(reinterpret_cast<char*>(machine.fpregs) + shift);
}
#else
constexpr uintptr_t red_zone = 0;

// Registers that do not fit in the context, such as SVE's, are pointed to by one of its records.
void shift_inner_pointers(mcontext_t& machine, intptr_t shift) {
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
#endif

}  // namespace

bool is_kernels_frame(const char* frame, const siginfo_t* signal, const ucontext_t* context) {
    const void* first = runtime::has_link_register ? static_cast<const void*>(signal) : context;
    return first == frame + (runtime::has_link_register ? 0 : sizeof(void*));
}

// Where that stack has no room, the copy faults with all signals blocked. That is fatal, as the kernel's would be.
intptr_t move_to_interrupted_stack(char* frame, ucontext_t& context) {
    constexpr intptr_t alignment = 64;  // of the vector registers
    const auto bottom = reinterpret_cast<uintptr_t>(context.uc_stack.ss_sp);
    const size_t size = context.uc_stack.ss_size;
    const auto start = reinterpret_cast<uintptr_t>(frame);
    const uintptr_t interrupted = runtime::registers_in(context.uc_mcontext).sp();
    if (start - bottom >= size || interrupted - bottom - 1 < size) return 0;
    const intptr_t shift = static_cast<intptr_t>(interrupted - red_zone - (bottom + size)) & -alignment;
    shift_inner_pointers(context.uc_mcontext, shift);
    memcpy(reinterpret_cast<char*>(start + shift), frame, bottom + size - start);
    return shift;
}

}  // namespace parscope::sampler
