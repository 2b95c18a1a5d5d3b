#include "record/runtime/trampoline.hpp"

#include <algorithm>
#include <atomic>

#include "record/channel/hash.hpp"
#include "record/runtime/guards.hpp"
#include "record/runtime/unwind/readable.hpp"

namespace parscope::runtime {

struct alignas(64) DetourPlace {
    Detour detour;
};

extern "C" {
[[gnu::visibility("hidden"), gnu::used]] constinit DetourPlace parscope_detours[max_detours] = {};
[[gnu::visibility("hidden")]] extern char parscope_stubs[];
[[gnu::visibility("hidden")]] extern char parscope_call_end[];
}

constexpr size_t stub_size = 16;

static_assert(max_detours == 16384 && sizeof(DetourPlace) == 64 && sizeof(Arguments) == 208 &&
              offsetof(Arguments, special) == 64 && offsetof(Arguments, stack) == 72 &&
              offsetof(Arguments, vectors) == 80);

// Each stub puts the address of its detour in a register that calls may spoil. The code that they share makes an
// `Arguments` on the stack, calls the handler, and returns what `parscope_call` has left there.
#if defined(__x86_64__)
asm(R"(
    .pushsection .text
    .balign 16
    .globl parscope_stubs, parscope_call
    .hidden parscope_stubs, parscope_call
    .type parscope_stubs, @function
parscope_stubs:
    .cfi_startproc
    .set .Lplace, 0
    .rept 16384
    endbr64
    lea parscope_detours + .Lplace(%rip), %r11
    .byte 0xe9
    .long .Lshared - . - 4
    .set .Lplace, .Lplace + 64
    .endr
.Lshared:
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
#elif defined(__aarch64__)
asm(R"(
    .pushsection .text
    .balign 16
    .globl parscope_stubs, parscope_call
    .hidden parscope_stubs, parscope_call
    .type parscope_stubs, %function
parscope_stubs:
    .cfi_startproc
    .set .Lplace, 0
    .rept 16384
    hint 34  // bti c
    mov x17, .Lplace
    b .Lshared
    nop
    .set .Lplace, .Lplace + 1
    .endr
.Lshared:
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
    adrp x0, parscope_detours
    add x0, x0, :lo12:parscope_detours
    add x0, x0, x17, lsl 6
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
#endif

namespace {

// No lock, which a forked child might find taken. A place holds its detour's number and 1.
constinit std::atomic<uint16_t> detours_by_hash[2 * max_detours];
constinit std::atomic<uint32_t> detours_taken{0};

uint16_t add_detour(const Detour& detour) {
    const uint32_t number = detours_taken < max_detours ? detours_taken++ : max_detours;
    if (number >= max_detours) return 0;
    parscope_detours[number].detour = detour;
    return number + 1;
}

}  // namespace

void* address_for(const Detour& detour) {
    uint16_t added = 0;
    for (uint64_t place = channel::mix(reinterpret_cast<Word>(detour.target), detour.detail);; place++) {
        std::atomic<uint16_t>& entry = detours_by_hash[place % std::size(detours_by_hash)];
        uint16_t found = entry.load(std::memory_order_acquire);
        if (found == 0) {
            if (added == 0) added = add_detour(detour);
            if (added == 0) return nullptr;
            if (entry.compare_exchange_strong(found, added)) found = added;
        }
        if (parscope_detours[found - 1].detour == detour) return parscope_stubs + (found - 1) * stub_size;
    }
}

bool is_detour_address(const void* address) {
    return reinterpret_cast<Word>(address) - reinterpret_cast<Word>(parscope_stubs) < max_detours * stub_size;
}

bool returns_to_detour(uintptr_t return_address) {
    return return_address > reinterpret_cast<Word>(parscope_call) &&
           return_address < reinterpret_cast<Word>(parscope_call_end);
}

const Detour& detour_at(const void* address) {
    return parscope_detours[(static_cast<const char*>(address) - parscope_stubs) / stub_size].detour;
}

uint32_t number_of(const Detour& detour) { return reinterpret_cast<const DetourPlace*>(&detour) - parscope_detours; }

// A call with few arguments may be made at the very top of a coroutine's stack.
size_t readable_words(const Word* stack, size_t wanted) {
    static constinit thread_local uintptr_t known[4] = {};
    const uintptr_t page = (reinterpret_cast<uintptr_t>(stack + wanted) - 1) & -min_page;
    uintptr_t& last = known[page / min_page % std::size(known)];
    if (last == page) return wanted;
    const KeepErrno keep;
    if (!is_page_readable(page)) return reinterpret_cast<const Word*>(page) - stack;
    last = page;
    return wanted;
}

}  // namespace parscope::runtime
