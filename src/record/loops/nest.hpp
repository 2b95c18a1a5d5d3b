// A function's basic blocks, and the loops that they form. A loop is a set of blocks that can all reach each other.
// Without its header, at which it is entered, it falls apart into the loops within it:
//
//     A -> B -> C -> D      {B, C, D} is a loop with the header B, and {C} is one within it
//          ^    ^_|  |
//          |_________|
#pragma once

#include <span>

#include "record/loops/instruction.hpp"

namespace parscope::loops {

inline constexpr int no_loop = -1;

struct Block {
    std::span<const Instruction> instructions;
    std::vector<int> successors;
    std::vector<int> predecessors;
    int loop = no_loop;  // the innermost
};

struct Cycle {
    int parent = no_loop;  // an earlier one
    int header = 0;
    std::vector<int> blocks;  // in order, with those of the loops within it
    bool is_innermost = true;
};

struct Nest {
    // The block that has an address, or else the nearest. There must be one.
    const Block& block_at(uint64_t address) const;

    std::vector<Block> blocks;  // in order
    std::vector<Cycle> loops;
};

// It refers to the instructions.
Nest nest_of(std::span<const Instruction> instructions);

// The instruction before the one at `address`, if that is in this block too.
const Instruction* instruction_before(const Block& block, uint64_t address);

}  // namespace parscope::loops
