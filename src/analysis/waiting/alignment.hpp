// Sets nodes' clocks against each other. Each starts from its wall clock, and is moved as far as is needed for no
// message to arrive before it was sent, and no rank to leave a barrier before another has entered.
#pragma once

#include "analysis/waiting/tracks.hpp"
#include "analysis/waiting/waiting.hpp"

namespace parscope::analysis {

struct Alignment {
    std::vector<Shift> shifts;  // these two by node
    std::vector<ClockFit> fits;
};

Alignment align_clocks(const Run& run);

}  // namespace parscope::analysis
