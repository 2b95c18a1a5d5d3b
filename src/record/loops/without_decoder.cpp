// What stands in for the decoder on AArch64, and in a build without Zydis.
#include "record/loops/instruction.hpp"

namespace parscope::loops {

bool can_decode(int /*machine*/) { return false; }

std::vector<Instruction> decode(uint64_t /*start*/, uint64_t /*end*/, const ReadBytes& /*read*/) { return {}; }

schema::InstructionSet own_instruction_set() { return schema::InstructionSet::untold; }

}  // namespace parscope::loops
