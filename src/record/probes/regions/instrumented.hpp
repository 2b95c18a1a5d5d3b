// What the plug-in for GCC has a program call. src/record/instrument/calls.hpp describes the other side.
#pragma once

#include <cstddef>

namespace parscope::regions {

// Returns a token for `leave`, or 0 if there is nothing to leave. Without a site it begins nothing, and the token is
// that of whatever begins next. In a deep recursion its highest bit is set, and the routine is then left before a tail
// call.
size_t enter(const void* site, void* slots);

// Ends the routines and loops from this token on.
void leave(size_t token);

// Calls that the program has counted by itself.
void count(const void* site, void* slots, size_t calls);

}  // namespace parscope::regions
