// Optimised functions without frame pointers, and assembly without unwind tables.
#include <alloca.h>
#include <stdlib.h>
#include <time.h>

static void use(volatile char* bytes) { __asm__ volatile("" : : "r"(bytes) : "memory"); }

int recurse(int levels, void (*at_bottom)(void)) {
    volatile char local[24];
    use(local);
    if (levels == 0) {
        at_bottom();
    } else {
        recurse(levels - 1, at_bottom);
    }
    use(local);
    return levels;
}

// GCC describes this frame by expressions.
void realign(size_t size, void (*inside)(void)) {
    _Alignas(128) volatile char aligned[256];
    volatile char* variable = alloca(size);
    use(aligned);
    use(variable);
    inside();
    use(variable);
}

static int compare(const void* a, const void* b) { return *(const int*)a - *(const int*)b; }

// Through the PLT, the loader's lazy binding, libc and the vdso.
void call_libraries(void) {
    int numbers[] = {3, 1, 2};
    struct timespec now;
    qsort(numbers, 3, sizeof *numbers, compare);
    clock_gettime(CLOCK_REALTIME_COARSE, &now);
}

#if defined(__aarch64__)
#pragma GCC push_options
#pragma GCC target("+sve")
// The size of this frame depends on the length of SVE's vectors.
void keep_vectors(void (*inside)(void)) {
    __SVFloat64_t vector;
    use((volatile char*)&vector);
    inside();
    use((volatile char*)&vector);
}
#pragma GCC pop_options
#endif

#if defined(__x86_64__)
__asm__(
    ".text\n"
    ".globl trap_after_pushes, trap_under_buffer\n"
    "trap_after_pushes:\n"
    "  push %rbx; push %r12; sub $40, %rsp\n"
    "  int3\n"
    "  add $40, %rsp; pop %r12; pop %rbx; ret\n"
    "trap_under_buffer:\n"
    "  push %rbx; mov %rsp, %rbx; sub $30000, %rsp; and $-4096, %rsp\n"
    "  int3\n"
    "  mov %rbx, %rsp; pop %rbx; ret\n");

void call_without_tables(void (*function)(void)) {
    volatile char local[8];
    function();
    use(local);
}
#endif
