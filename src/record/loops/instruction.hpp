// Machine code in terms that hold for any processor.
#pragma once

#include <cstdint>
#include <vector>

#include "schema/enums.hpp"

namespace parscope::loops {

// A general register's number, or one of these two.
using Operand = int8_t;
inline constexpr Operand no_operand = -1;
inline constexpr Operand in_memory = -2;

// In a set of registers, the vector registers follow the general ones. The stack pointer is in none.
inline constexpr int general_registers = 32;
using Registers = uint64_t;

// It is at base + scale * index + displacement.
struct Memory {
    int64_t displacement = 0;
    Operand base = no_operand;
    Operand index = no_operand;
    uint8_t scale = 1;
    uint16_t bytes = 0;  // 0 if the instruction has no such operand
    bool is_written = false;
    bool is_in_frame = false;  // if the function opens one
    bool has_unknown_size = false;
    Operand paired = no_operand;      // the register that the second half is loaded into, or stored from
    Operand advance_by = no_operand;  // these two are added to the base register
    int16_t advance = 0;
    Registers gathered_by = 0;  // the vector that has the addresses of a gather or a scatter
};

// Of integers: to = first + factor * multiplier * second + constant. Without a multiplier that is 1.
struct Assignment {
    Operand to = no_operand;
    Operand first = no_operand;
    Operand second = no_operand;
    Operand multiplier = no_operand;
    int64_t factor = 1;
    int64_t constant = 0;
};

enum class Flow : uint8_t { onward, padding, call, branch, jump, stop };
enum class Arithmetic : uint8_t { none, plain, fused, division, square_root };

struct Instruction {
    uint64_t address = 0;
    Flow flow = Flow::onward;
    std::vector<uint64_t> targets;  // of a branch or a jump, as far as they are known
    uint64_t callee = 0;            // of a direct call

    Arithmetic arithmetic = Arithmetic::none;
    uint16_t vector_bits = 0;  // these two are of that arithmetic
    uint8_t element_bits = 0;
    schema::InstructionSet instruction_set = schema::InstructionSet::untold;

    Memory memory;
    Assignment assignment;
    Registers reads = 0;
    Registers writes = 0;
    bool opens_frame = false;  // as unoptimised code does: on x86-64, with a frame pointer
    // It uses a register that a compiler takes only when the others are full, or that an earlier block has set.
    bool looks_optimised = false;
};

}  // namespace parscope::loops
