// The code of record/runtime/trampoline.hpp. Each stub puts the offset of its trampoline in a register that calls may
// spoil. The code that they share asks the shortcut, if there is one. Else it makes an `Arguments` on the stack, calls
// the handler, and returns what `parscope_call` has left there.
asm(R"(
    .pushsection .text
    .balign 16
    .globl parscope_stubs, parscope_call
    .hidden parscope_stubs, parscope_call
    .type parscope_stubs, @function
parscope_stubs:
    .cfi_startproc
    .set .Lplace, 0
    .rept 12288
    endbr64
    mov $.Lplace, %r11d
    .byte 0xe9
    .long .Lshared - . - 4
    nop
    .set .Lplace, .Lplace + 64
    .endr
.Lshared:
    add parscope_trampoline_table(%rip), %r11
    cmpq $0, 40(%r11)
    je .Lhandle
    .irp register, r9, r8, rcx, rdx, rsi, rdi, r11
    push %\register
    .cfi_adjust_cfa_offset 8
    .endr
    sub $16, %rsp
    .cfi_adjust_cfa_offset 16
    movq %xmm0, (%rsp)
    movq %xmm1, 8(%rsp)
    lea 40(%r11), %rdi
    lea 24(%rsp), %rsi
    call *(%rdi)
    movq (%rsp), %xmm0
    movq 8(%rsp), %xmm1
    add $16, %rsp
    .cfi_adjust_cfa_offset -16
    .irp register, r11, rdi, rsi, rdx, rcx, r8, r9
    pop %\register
    .cfi_adjust_cfa_offset -8
    .endr
    test %al, %al
    jz .Lhandle
    jmp *8(%r11)
.Lhandle:
    sub $216, %rsp
    .cfi_def_cfa_offset 224
    mov %rdi, (%rsp)
    mov %rsi, 8(%rsp)
    mov %rdx, 16(%rsp)
    mov %rcx, 24(%rsp)
    mov %r8, 32(%rsp)
    mov %r9, 40(%rsp)
    mov %rax, 64(%rsp)
    lea 224(%rsp), %rax
    mov %rax, 72(%rsp)
    .irp n, 0, 1, 2, 3, 4, 5, 6, 7
    movups %xmm\n, 80 + 16 * \n(%rsp)
    .endr
    mov %r11, %rdi
    mov %rsp, %rsi
    call *(%r11)
    mov (%rsp), %rax
    mov 8(%rsp), %rdx
    movups 80(%rsp), %xmm0
    movups 96(%rsp), %xmm1
    add $216, %rsp
    .cfi_def_cfa_offset 8
    ret
    .cfi_endproc
    .size parscope_stubs, . - parscope_stubs

    .balign 16
    .type parscope_call, @function
parscope_call:
    .cfi_startproc
    push %rbp
    .cfi_def_cfa_offset 16
    .cfi_offset %rbp, -16
    mov %rsp, %rbp
    .cfi_def_cfa_register %rbp
    push %rdi
    mov %rsi, %r11
    mov 72(%rdi), %rax
    test $1, %dl
    jnz 1f
    push %rdi
    test %rdx, %rdx
    jz 2f
1:  push -8(%rax, %rdx, 8)
    dec %rdx
    jnz 1b
2:  .irp n, 0, 1, 2, 3, 4, 5, 6, 7
    movups 80 + 16 * \n(%rdi), %xmm\n
    .endr
    mov 64(%rdi), %rax
    mov 40(%rdi), %r9
    mov 32(%rdi), %r8
    mov 24(%rdi), %rcx
    mov 16(%rdi), %rdx
    mov 8(%rdi), %rsi
    mov (%rdi), %rdi
    call *%r11
    mov -8(%rbp), %rdi
    mov %rax, (%rdi)
    mov %rdx, 8(%rdi)
    movups %xmm0, 80(%rdi)
    movups %xmm1, 96(%rdi)
    leave
    .cfi_def_cfa %rsp, 8
    .cfi_restore %rbp
    ret
    .cfi_endproc
    .size parscope_call, . - parscope_call
    .globl parscope_call_end
    .hidden parscope_call_end
parscope_call_end:
    .popsection
)");
