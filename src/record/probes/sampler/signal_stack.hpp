// The stack that a thread's samples are taken on, since its own may have no room for the kernel's signal frame.
// The program does not see it, and one that the program sets up takes its place.
#pragma once

#include <csignal>

namespace parscope::sampler {

// For the calling thread. False if it is left without one that is large enough.
bool install_stack();
void remove_stack();

// False if the process has as many as it may. The thread is then never sampled.
bool has_stack();

// In a forked child.
void forget_spare_stacks();

bool is_own_stack(const stack_t& stack);

}  // namespace parscope::sampler
