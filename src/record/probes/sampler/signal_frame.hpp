// The one handler that the kernel is given, for the sampler's signal and for the program's `SA_ONSTACK` handlers. It
// can move the kernel's frame off a signal stack, and go on to another handler as if the kernel had entered that
// directly.
#pragma once

#include <ucontext.h>

#include <csignal>

#include "record/probes/sampler/sample_signal.hpp"

namespace parscope::sampler {

using Handler = void (*)(int, siginfo_t*, void*);

struct Delivery {
    Handler handler;  // null if the signal has been dealt with
    intptr_t shift;   // how far the frame has moved
    uint64_t sets_mask;
    Mask mask;  // to be set once the signal stack has been left
};

extern "C" {
[[gnu::visibility("hidden")]] void parscope_on_signal(int number, siginfo_t* signal, void* context);

// What that calls, with `delivery` zeroed. `frame` is its stack pointer on entry.
[[gnu::visibility("hidden")]] void parscope_route_signal(int number, siginfo_t* signal, ucontext_t* context,
                                                         Delivery* delivery, char* frame);
}

// False if a handler has called the one that it replaced. The other arguments may then be anything.
bool is_kernels_frame(const char* frame, const siginfo_t* signal, const ucontext_t* context);

// Copies the frame to where it would be without a signal stack, and returns how far that is. It returns 0 if the frame
// is there already.
intptr_t move_to_interrupted_stack(char* frame, ucontext_t& context);

}  // namespace parscope::sampler
