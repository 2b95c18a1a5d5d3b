// The handler of record/probes/sampler/signal_frame.hpp. It leaves nothing on the stack, nor on a shadow stack, so the
// next handler returns straight to `sigreturn`.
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
