// Decodes a function's machine code, with the decoder for its binary's processor.
#pragma once

#include <functional>
#include <string>

#include "record/loops/instruction.hpp"

namespace parscope::loops {

struct Processor {
    int machine = 0;        // ELF's number
    uint32_t sve_bits = 0;  // the length of SVE's vectors where the code ran; 0 if that is not known
};

// Some of a binary's bytes, by their address as linked. It gives fewer where there are no more.
using ReadBytes = std::function<std::string(uint64_t address, size_t size)>;

bool can_decode(int machine);

// In order. Any bytes will do.
std::vector<Instruction> decode(Processor processor, uint64_t start, uint64_t end, const ReadBytes& read);

// What this machine's CPUs have. The instruction set is untold if their code cannot be decoded.
struct OwnVectors {
    schema::InstructionSet newest = schema::InstructionSet::untold;
    uint32_t sve_bits = 0;
};
OwnVectors own_vectors();

}  // namespace parscope::loops
