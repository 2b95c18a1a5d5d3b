// The program's `syscall`, which only jumps. Compiled code would leave a frame, or write back a last argument that the
// caller never gave. In record/runtime, seccomp.cpp and blocking.cpp have where it jumps to.
#include <sys/syscall.h>

static_assert(SYS_seccomp == 277 && SYS_prctl == 167 && SYS_execve == 221 && SYS_execveat == 281 && SYS_futex == 98);

asm(R"(
    .pushsection .text
    .balign 16
    .globl syscall
    .type syscall, %function
syscall:
    .cfi_startproc
    hint 34  // bti c
    .irp number, 277, 167, 221, 281
    cmp w0, \number
    b.eq parscope_intercept_syscall
    .endr
    cmp w0, 98
    b.eq parscope_intercept_futex
    adrp x16, parscope_next_syscall
    ldr x16, [x16, :lo12:parscope_next_syscall]
    br x16
    .cfi_endproc
    .size syscall, . - syscall
    .popsection
)");
