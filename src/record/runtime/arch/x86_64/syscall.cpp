// The program's `syscall`, which only jumps. Compiled code would leave a frame, or write back a last argument that the
// caller never gave. In record/runtime, seccomp.cpp and blocking.cpp have where it jumps to.
#include <sys/syscall.h>

static_assert(SYS_seccomp == 317 && SYS_prctl == 157 && SYS_execve == 59 && SYS_execveat == 322 && SYS_futex == 202);

asm(R"(
    .pushsection .text
    .balign 16
    .globl syscall
    .type syscall, %function
syscall:
    .cfi_startproc
    endbr64
    .irp number, 317, 157, 59, 322
    cmp $\number, %edi
    je parscope_intercept_syscall
    .endr
    cmp $202, %edi
    je parscope_intercept_futex
    jmp *parscope_next_syscall(%rip)
    .cfi_endproc
    .size syscall, . - syscall
    .popsection
)");
