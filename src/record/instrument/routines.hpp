// The second stage, once all a file's routines are known, and before any has been optimised. So what is counted is
// what the source says, at every level of optimisation.
#pragma once

namespace parscope {

void instrument_routines();

}  // namespace parscope
