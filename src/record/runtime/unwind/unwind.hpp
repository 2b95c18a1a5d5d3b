// Walks the calling thread's stack by `.eh_frame`. Safe in a signal handler, as `modules.hpp` is, and it never
// faults, whatever the stack or the tables hold.
#pragma once

#include <ucontext.h>

#include <cstddef>
#include <cstdint>

#include "record/runtime/unwind/modules.hpp"

namespace parscope::runtime {

// Memory that is known to be readable: the part of the thread's own stack that walks have seen in use, and which they
// extend. Anything else is checked before it is read.
struct StackBounds {
    uintptr_t low = 0;
    uintptr_t high = 0;
};

// The calling thread's. Not for a signal handler.
StackBounds own_stack_bounds();

struct Unwound {
    size_t frames;
    bool whole;  // it reached the outermost frame of its thread or coroutine
};

// The stack that a signal interrupted, innermost first. Return addresses are moved back into their calls.
Unwound unwind_interrupted(const ucontext_t& context, StackBounds& bounds, CodeAddress* frames, size_t capacity);

// The same for the stack of the caller, beginning with the caller itself. It ends after the first frame for which
// `stop`, if given, is true. The walk, and so `stop`, runs on parscope's own stack.
Unwound unwind_here(StackBounds& bounds, CodeAddress* frames, size_t capacity, bool (*stop)(CodeAddress));

}  // namespace parscope::runtime
