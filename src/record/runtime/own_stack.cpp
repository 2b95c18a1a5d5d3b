#include "record/runtime/own_stack.hpp"

#include <atomic>
#include <iterator>

#include "record/runtime/guards.hpp"
#include "record/runtime/mappings.hpp"
#include "record/runtime/signal_mask.hpp"
#include "record/runtime/valgrind.hpp"

extern "C" [[gnu::visibility("hidden")]] void parscope_call_on_stack(void* argument, void (*work)(void*), void* top);

namespace parscope::runtime {
namespace {

struct Stack {
    alignas(16) char bytes[32 << 10];
};

// Stacks belong to no thread, so they cost nothing for each. Nobody waits for one, since its user may wait for a lock.
constinit Stack first_stack{};
constinit std::atomic<Stack*> spare_stacks[16] = {&first_stack};

Stack* take_stack() {
    for (std::atomic<Stack*>& spare : spare_stacks)
        if (Stack* stack = spare.load(std::memory_order_relaxed) == nullptr ? nullptr : spare.exchange(nullptr))
            return stack;
    return static_cast<Stack*>(map_private(sizeof(Stack)));
}

void give_back(Stack* stack) {
    if (stack == &first_stack) return spare_stacks[0].store(stack);
    for (size_t i = 1; i < std::size(spare_stacks); i++)
        if (Stack* none = nullptr; spare_stacks[i].compare_exchange_strong(none, stack)) return;
    unmap_private(stack, sizeof *stack);
}

// The program's seccomp filter may forbid it.
bool block_signals(Mask& before) {
    static constexpr Mask all = ~Mask{0};
    const KeepErrno keep;
    return syscall(SYS_rt_sigprocmask, SIG_SETMASK, &all, &before, sizeof all) == 0;
}

// Valgrind takes a switch to a stack nearby for a huge frame.
[[gnu::noinline]] bool may_switch() { return !is_under_valgrind(); }

}  // namespace

void run_on_own_stack(void (*work)(void*), void* argument) {
    Mask before = 0;
    if (left_stack_at != 0 || !block_signals(before)) return work(argument);
    if (Stack* const stack = may_switch() ? take_stack() : nullptr) {
        left_stack_at = reinterpret_cast<uintptr_t>(__builtin_frame_address(0));
        parscope_call_on_stack(argument, work, stack + 1);
        left_stack_at = 0;
        give_back(stack);
    } else {
        work(argument);
    }
    change_mask(SIG_SETMASK, before);
}

}  // namespace parscope::runtime
