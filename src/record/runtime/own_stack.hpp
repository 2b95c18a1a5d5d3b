// Runs deep work on a stack of parscope's own. The caller's may be nearly full: that of a small thread, of a coroutine,
// or of a signal handler. Safe in a signal handler and before any constructor, and it keeps `errno` if the work does.
#pragma once

#include <cstdint>

namespace parscope::runtime {

// The work may use 24 KiB, and must return. It takes two system calls, since signals are blocked meanwhile: a handler
// must not run there, and the kernel would take a signal stack that has been left for one that is free. Where
// they cannot be blocked, or there is no memory, the work is done in place.
void run_on_own_stack(void (*work)(void*), void* argument);

template <class Work>
[[gnu::always_inline]] inline void on_own_stack(Work work) {
    run_on_own_stack([](void* given) { (*static_cast<Work*>(given))(); }, &work);
}

// Where the thread left the program's stack, or 0 while it is on that.
[[gnu::visibility("hidden")]] constinit inline thread_local uintptr_t left_stack_at = 0;

}  // namespace parscope::runtime
