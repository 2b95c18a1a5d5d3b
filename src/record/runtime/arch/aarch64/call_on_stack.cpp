// The switch of stacks for record/runtime/own_stack.hpp. Unwinders follow only a signal frame to a stack that lies
// lower.
asm(R"(
    .pushsection .text
    .p2align 4
    .globl parscope_call_on_stack
    .hidden parscope_call_on_stack
    .type parscope_call_on_stack, %function
parscope_call_on_stack:
    .cfi_startproc
    .cfi_signal_frame
    stp x29, x30, [sp, -16]!
    .cfi_def_cfa_offset 16
    .cfi_offset x29, -16
    .cfi_offset x30, -8
    mov x29, sp
    .cfi_def_cfa_register x29
    mov sp, x2
    blr x1
    mov sp, x29
    ldp x29, x30, [sp], 16
    .cfi_def_cfa sp, 0
    .cfi_restore x29
    .cfi_restore x30
    ret
    .cfi_endproc
    .size parscope_call_on_stack, . - parscope_call_on_stack
    .popsection
)");
