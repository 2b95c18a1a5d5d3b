// Sets nodes' clocks against each other. Each starts from its wall clock, and is moved as far as is needed for no
// message to arrive before it was sent, and no rank to leave a barrier before another has entered.
#pragma once

#include "analysis/mpi/waiting/bounds.hpp"
#include "analysis/mpi/waiting/waiting.hpp"

namespace parscope::analysis {

// By node. It mends only a wall clock that is grossly wrong.
std::vector<Shift> first_guess_of_clocks(const Run& run);

// `bounds_under` makes a round through the log.
Alignment align_clocks(const Run& run, const std::function<Bounds(const std::vector<Shift>&)>& bounds_under);

}  // namespace parscope::analysis
