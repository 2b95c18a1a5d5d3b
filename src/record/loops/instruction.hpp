// Machine code in terms that hold for any processor, and the interface of its decoder. x86_64.cpp is the only one.
#pragma once

#include <functional>
#include <string>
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
    bool is_in_frame = false;  // if the function has a frame pointer
    bool is_gathered = false;
};

// Of integers: to = first + factor * second + constant, or first * second.
struct Assignment {
    Operand to = no_operand;
    Operand first = no_operand;
    Operand second = no_operand;
    bool is_product = false;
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
    bool sets_frame_pointer = false;
    bool uses_late_register = false;  // one that a compiler takes only when the others are full
};

// Some of a binary's bytes, by their address as linked. It gives fewer where there are no more.
using ReadBytes = std::function<std::string(uint64_t address, size_t size)>;

// `machine` is ELF's number for a processor.
bool can_decode(int machine);

// In order. Any bytes will do.
std::vector<Instruction> decode(uint64_t start, uint64_t end, const ReadBytes& read);

// The newest that this machine's CPUs have. Without a decoder it is untold.
schema::InstructionSet own_instruction_set();

}  // namespace parscope::loops
