// From one frame to its caller's.
#pragma once

#include "record/runtime/unwind/placement.hpp"
#include "record/runtime/unwind/readable.hpp"
#include "record/runtime/unwind/registers.hpp"

namespace parscope::runtime {

enum class Step : uint8_t { taken, outermost, lost };

// `placement` is that of the frame's instruction. The registers mean nothing after any result but `taken`.
Step step(Registers& registers, const Placement& placement, Readable& memory);

// Notes the code at which stacks end though no table says so. Not for a signal handler.
void find_outermost_code();

}  // namespace parscope::runtime
