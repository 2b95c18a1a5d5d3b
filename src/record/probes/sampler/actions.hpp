// The actions of signals that parscope stands in front of. The program is shown those that it has set.
//
// - A handler with `SA_ONSTACK` would run on the sampler's signal stack, if its thread has no other.
// - The sampler's signal may be glibc's, which cancels a thread.
// - The kernel sends `SIGIO`, which by default is fatal, in place of a sample for which the user's queue has no room.
#pragma once

#include <csignal>

#include "record/probes/sampler/signal_frame.hpp"

namespace parscope::sampler {

// For the actions that were set before. Later ones are seen as they are set.
void front_actions();

// For the sampler's signal, the first time and whenever glibc may have set its own handler.
void take_signal();

// Until `take_signal`. It drops those that are pending.
void ignore_signal();

// Before a seccomp filter forbids changing the mask.
void allow_changing_masks(bool allows);

bool is_go_program();

// A signal that is not a sample.
void pass_on(int number, const siginfo_t* signal, ucontext_t* context, Delivery& delivery, char* frame);

}  // namespace parscope::sampler
