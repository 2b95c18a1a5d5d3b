// The few instructions of x86-64 with which a function makes its frame and takes it down.
#pragma once

#include <cstdint>

namespace parscope::generated {

struct StackInstruction {
    enum class Kind : uint8_t { other, harmless, push, pop, grow, shrink, set_frame_pointer, ret };

    Kind kind = Kind::other;
    uint8_t size = 0;
    uint32_t bytes = 0;  // by which the stack changes
    bool is_of_frame_pointer = false;
};

// `code` has the instruction's first byte as its lowest.
inline StackInstruction decode(uint64_t code) {
    using Kind = StackInstruction::Kind;
    constexpr uint8_t rbp = 5;
    const bool is_r8_to_r15 = (code & 0xff) == 0x41;
    const uint8_t opcode = code >> (is_r8_to_r15 ? 8 : 0);
    if (opcode >> 4 == 5)
        return {opcode < 0x58 ? Kind::push : Kind::pop, static_cast<uint8_t>(is_r8_to_r15 ? 2 : 1), 8,
                !is_r8_to_r15 && opcode % 8 == rbp};
    if ((code & 0xff) == 0xc3) return {Kind::ret, 1};
    if ((code & 0xffffffff) == 0xfa1e0ff3) return {Kind::harmless, 4};  // endbr64
    const auto byte = static_cast<uint8_t>(code >> 24);
    const auto word = static_cast<uint32_t>(code >> 24);
    switch (code & 0xffffff) {
        case 0x77f8c5: return {Kind::harmless, 3};  // vzeroupper
        case 0xe58948:
        case 0xec8b48: return {Kind::set_frame_pointer, 3};
        // A byte holds -128 but not 128, so compilers subtract the one to add the other.
        case 0xec8348: return {byte == 0x80 ? Kind::shrink : Kind::grow, 4, byte};
        case 0xec8148: return {Kind::grow, 7, word};
        case 0xc48348: return {byte == 0x80 ? Kind::grow : Kind::shrink, 4, byte};
        case 0xc48148: return {Kind::shrink, 7, word};
        default: return {};
    }
}

}  // namespace parscope::generated
