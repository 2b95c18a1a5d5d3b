// Counts a tiny call of BLAS on its way to the library, with no frame around it, where one of the same sizes has been
// counted before. A call within one that is counted is passed on in the same way.
#pragma once

#include "record/probes/math/algebra.hpp"

namespace parscope::math {

// Before the call: its function and sizes, or 0 if it cannot take the shortcut.
uint64_t key_of_call(const Trampoline& trampoline, const Arguments& arguments, uint8_t convention);

// After it has been counted: lets the next with this key take the shortcut, or else keeps them from it.
void remember_call(Caller& caller, const Trampoline& trampoline, uint8_t convention, uint64_t key, SizeClass& size,
                   const Work& work);

// For a trampoline that libraries call.
void hasten_inner_calls(const Trampoline& trampoline);

}  // namespace parscope::math
