// The handler of record/probes/sampler/signal_frame.hpp. It leaves nothing on the stack, nor on a shadow stack, so the
// next handler returns straight to `sigreturn`.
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
