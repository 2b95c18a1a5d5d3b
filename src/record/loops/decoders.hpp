// What the decoder of each processor gives to `decode`.
#pragma once

#include <optional>
#include <string_view>

#include "record/loops/instruction.hpp"

namespace parscope::loops {

// A `switch` jumps to origin + scale * entry, with an entry from a table.
struct JumpTable {
    size_t jump = 0;  // a place among the instructions
    uint64_t address = 0;
    std::optional<uint64_t> entries;
    size_t entry_bytes = sizeof(uint64_t);
    bool is_signed = false;
    uint64_t origin = 0;
    uint64_t scale = 1;
};

struct DecodedCode {
    std::vector<Instruction> instructions;
    std::vector<JumpTable> tables;  // those that its indirect jumps may use
};

namespace aarch64 {
DecodedCode decode(std::string_view bytes, uint64_t start, uint32_t sve_bits);
}

namespace x86_64 {
DecodedCode decode(std::string_view bytes, uint64_t start);
}

}  // namespace parscope::loops
