// Calls that the optimiser may turn into jumps. Ending the routine after one would forbid that, and a program that
// recurses by them would run out of stack. So each has a twin that the routine ends before. The twin is taken when
// there is nothing to end, and when the probe says that a recursion is deep.
#pragma once

#include "record/instrument/calls.hpp"

namespace parscope {

// Those of a routine that may lead back to it. For use before any routine has been changed.
std::vector<gcall*> recursive_tail_calls(tree routine);

// In the current function, before anything has been added after the call. Nothing must be added to the twin's return.
void add_twin(gcall* call, tree token, Unit& unit);

}  // namespace parscope
