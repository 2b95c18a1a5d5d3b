// The code of record/runtime/trampoline.hpp. Each stub puts the number of its trampoline in a register that calls may
// spoil. The code that they share asks the shortcut, if there is one. Else it makes an `Arguments` on the stack, calls
// the handler, and returns what `parscope_call` has left there. No wrapped function takes SVE's registers, so none need
// be kept.
asm(R"(
    .pushsection .text
    .balign 16
    .globl parscope_stubs, parscope_call
    .hidden parscope_stubs, parscope_call
    .type parscope_stubs, %function
parscope_stubs:
    .cfi_startproc
    .set .Lplace, 0
    .rept 12288
    hint 34  // bti c
    mov x17, .Lplace
    b .Lshared
    nop
    .set .Lplace, .Lplace + 1
    .endr
.Lshared:
    adrp x16, parscope_trampoline_table
    ldr x16, [x16, :lo12:parscope_trampoline_table]
    add x17, x16, x17, lsl 6
    add x9, x17, 40
    ldar x10, [x9]
    cbz x10, .Lhandle
    stp d0, d1, [sp, -112]!
    .cfi_def_cfa_offset 112
    stp x8, x17, [sp, 16]
    stp x0, x1, [sp, 40]
    stp x2, x3, [sp, 56]
    stp x4, x5, [sp, 72]
    stp x6, x7, [sp, 88]
    str x30, [sp, 104]  // between the arguments in registers and those on the stack
    .cfi_offset x30, -8
    mov x0, x9
    add x1, sp, 40
    blr x10
    and w9, w0, 0xff
    ldp x8, x17, [sp, 16]
    ldp x0, x1, [sp, 40]
    ldp x2, x3, [sp, 56]
    ldp x4, x5, [sp, 72]
    ldp x6, x7, [sp, 88]
    ldr x30, [sp, 104]
    .cfi_restore x30
    ldp d0, d1, [sp], 112
    .cfi_def_cfa_offset 0
    cbz w9, .Lhandle
    ldr x16, [x17, 8]
    br x16  // only x16 and x17 may jump to a landing pad for calls
.Lhandle:
    stp x29, x30, [sp, -224]!
    .cfi_def_cfa_offset 224
    .cfi_offset x29, -224
    .cfi_offset x30, -216
    mov x29, sp
    stp x0, x1, [sp, 16]
    stp x2, x3, [sp, 32]
    stp x4, x5, [sp, 48]
    stp x6, x7, [sp, 64]
    add x9, sp, 224
    stp x8, x9, [sp, 80]
    stp q0, q1, [sp, 96]
    stp q2, q3, [sp, 128]
    stp q4, q5, [sp, 160]
    stp q6, q7, [sp, 192]
    mov x0, x17
    add x1, sp, 16
    ldr x9, [x0]
    blr x9
    ldp x0, x1, [sp, 16]
    ldp q0, q1, [sp, 96]
    ldp x29, x30, [sp], 224
    .cfi_def_cfa_offset 0
    .cfi_restore x29
    .cfi_restore x30
    ret
    .cfi_endproc
    .size parscope_stubs, . - parscope_stubs

    .balign 16
    .type parscope_call, %function
parscope_call:
    .cfi_startproc
    stp x29, x30, [sp, -32]!
    .cfi_def_cfa_offset 32
    .cfi_offset x29, -32
    .cfi_offset x30, -24
    mov x29, sp
    .cfi_def_cfa_register x29
    str x0, [x29, 16]
    mov x16, x1
    ldp x8, x9, [x0, 64]
    add x10, x2, 1
    and x10, x10, -2
    sub sp, sp, x10, lsl 3
    cbz x2, 2f
1:  sub x2, x2, 1
    ldr x10, [x9, x2, lsl 3]
    str x10, [sp, x2, lsl 3]
    cbnz x2, 1b
2:  ldp q0, q1, [x0, 80]
    ldp q2, q3, [x0, 112]
    ldp q4, q5, [x0, 144]
    ldp q6, q7, [x0, 176]
    ldp x6, x7, [x0, 48]
    ldp x4, x5, [x0, 32]
    ldp x2, x3, [x0, 16]
    ldp x0, x1, [x0]
    blr x16
    ldr x9, [x29, 16]
    stp x0, x1, [x9]
    stp q0, q1, [x9, 80]
    mov sp, x29
    ldp x29, x30, [sp], 32
    .cfi_def_cfa sp, 0
    .cfi_restore x29
    .cfi_restore x30
    ret
    .cfi_endproc
    .size parscope_call, . - parscope_call
    .globl parscope_call_end
    .hidden parscope_call_end
parscope_call_end:
    .popsection
)");
