// What one function's machine code shows: its loops, what they do, and how it was built.
#pragma once

#include <span>

#include "record/loops/instruction.hpp"
#include "store/format/messages.hpp"

namespace parscope::loops {

// A place in a function's code at which a sample, or one of its callers, was.
struct Sampled {
    LocationId location = 0;
    uint64_t address = 0;
};

// The addresses of the branches that may have a loop's line in the source.
struct Branches {
    std::vector<uint64_t> tests;       // the likeliest first
    std::vector<uint64_t> neighbours;  // of a vectorised loop: they choose between it and the loop for its remainder
};

struct Description {
    format::DecodedFunction function;  // its loops have no locations yet
    std::vector<Branches> branches;    // for each loop

    // Each direct call's function, and the innermost of those loops around it, from 1.
    std::vector<std::pair<uint64_t, uint32_t>> calls;
};

Description describe(std::span<const Instruction> instructions, std::span<const Sampled> sampled);

}  // namespace parscope::loops
