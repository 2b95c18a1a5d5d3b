#include "record/runtime/unwind/unwind.hpp"

#include <pthread.h>

#include "record/runtime/own_stack.hpp"
#include "record/runtime/unwind/guess.hpp"
#include "record/runtime/unwind/step.hpp"

extern "C" void* __libc_stack_end;

namespace parscope::runtime {
namespace {

constexpr uintptr_t red_zone = 128;  // below the stack pointer, where an epilogue leaves what it has popped
constexpr uintptr_t max_stack_size = uintptr_t{64} << 20;
constexpr int max_new_pages = 32;

// A thread's stack ends at a guard page, and nothing is mapped near the main thread's.
Readable readable_stack(StackBounds& bounds, uintptr_t sp) {
    const uintptr_t wanted = sp - red_zone;
    for (int i = 0; i < max_new_pages && wanted < bounds.low && bounds.high - wanted < max_stack_size; i++) {
        const uintptr_t page = (bounds.low - 1) & -min_page;
        if (!is_page_readable(page)) break;
        bounds.low = page;
    }
    return {bounds.low, bounds.high};
}

Unwound walk(Registers& registers, Readable& memory, CodeAddress* frames, size_t capacity, bool (*stop)(CodeAddress)) {
    Placement placement;
    for (size_t count = 0; count < capacity;) {
        const uintptr_t instruction = registers.instruction();
        if (!placement.mapped.holds(instruction)) placement = placement_of_code(instruction);
        // A return address that is in no module is more likely a wrong one than a just-in-time compiler's.
        const bool is_doubtful = placement.mapped.high == 0 && !registers.was_interrupted;
        const CodeAddress address = frames[count++] = placement.locate(instruction);
        if (!is_doubtful && stop != nullptr && stop(address)) return {count, false};
        const Step result = step(registers, placement, memory);
        if (result == Step::lost && is_doubtful) count--;
        if (result == Step::taken && is_doubtful && stop != nullptr && stop(address)) return {count, false};
        if (result != Step::taken) return {count, result == Step::outermost};
    }
    return {capacity, false};
}

// For a stack of which only the first frame is known.
[[gnu::noinline]] Unwound walk_by_guess(const Registers& interrupted, Readable& memory, CodeAddress* frames,
                                        size_t capacity) {
    Guesses guesses(interrupted, memory);
    Registers caller;
    while (guesses.next(caller)) {
        const Unwound rest = walk(caller, memory, frames + 1, capacity - 1, nullptr);
        if (rest.whole) return {rest.frames + 1, true};
    }
    return {1, false};
}

}  // namespace

// Not by `pthread_getattr_np`, which allocates, and for the main thread reads a file. Any other thread's descriptor is
// at the top of its stack.
StackBounds own_stack_bounds() {
    const uintptr_t here = left_stack_at != 0 ? left_stack_at : reinterpret_cast<uintptr_t>(__builtin_frame_address(0));
    const auto main_top = reinterpret_cast<uintptr_t>(__libc_stack_end);
    const uintptr_t descriptor = pthread_self();
    const uintptr_t top = descriptor - here < main_top - here ? descriptor : main_top;
    return {top, top};
}

Unwound unwind_interrupted(const ucontext_t& context, StackBounds& bounds, CodeAddress* frames, size_t capacity) {
    Registers registers = registers_in(context.uc_mcontext);
    Readable memory = readable_stack(bounds, registers.sp());
    const Unwound unwound = walk(registers, memory, frames, capacity, nullptr);
    if (unwound.whole || unwound.frames != 1 || capacity == 1) return unwound;
    return walk_by_guess(registers_in(context.uc_mcontext), memory, frames, capacity);
}

[[gnu::noinline]] Unwound unwind_here(StackBounds& bounds, CodeAddress* frames, size_t capacity,
                                      bool (*stop)(CodeAddress)) {
    Registers registers{};
    capture(registers);
    const uintptr_t programs_sp = left_stack_at != 0 ? left_stack_at : registers.sp();
    Unwound unwound{0, false};
    on_own_stack([&] {
        Readable memory = readable_stack(bounds, programs_sp);
        if (step(registers, placement_of(registers.pc), memory) == Step::taken)
            unwound = walk(registers, memory, frames, capacity, stop);
    });
    return unwound;
}

}  // namespace parscope::runtime
