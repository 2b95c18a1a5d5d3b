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
    push %rbp
    .cfi_def_cfa_offset 16
    .cfi_offset %rbp, -16
    mov %rsp, %rbp
    .cfi_def_cfa_register %rbp
    mov %rdx, %rsp
    call *%rsi
    leave
    .cfi_def_cfa %rsp, 8
    .cfi_restore %rbp
    ret
    .cfi_endproc
    .size parscope_call_on_stack, . - parscope_call_on_stack
    .popsection
)");
