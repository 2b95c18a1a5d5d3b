// An instruction of AArch64 as its bits, and the registers that have a fixed use.
#pragma once

#include "record/loops/instruction.hpp"

namespace parscope::loops::aarch64 {

inline constexpr Operand frame_pointer = 29;
inline constexpr Operand stack_pointer = 31;
inline constexpr Registers first_vector = Registers{1} << general_registers;
// By the procedure call standard a function keeps x19 to x28 and v8 to v15 for its caller, so it takes those last.
inline constexpr Registers late_registers = 0x1ff80000 | 0xff00 * first_vector;

// The leading bits of a word, with a dot for each that may be either.
struct Encoding {
    consteval Encoding(const char* bits) {  // NOLINT(google-explicit-constructor)
        for (uint32_t bit = 1U << 31; *bits != 0; bits++) {
            if (*bits == ' ') continue;
            mask |= *bits != '.' ? bit : 0;
            value |= *bits == '1' ? bit : 0;
            bit >>= 1;
        }
    }

    uint32_t mask = 0;
    uint32_t value = 0;
};

struct Word {
    bool is(Encoding encoding) const { return (bits & encoding.mask) == encoding.value; }
    bool has(int bit) const { return (bits >> bit & 1) != 0; }
    int field(int high, int low) const { return static_cast<int>(bits >> low & ((2U << (high - low)) - 1)); }
    int64_t signed_field(int high, int low) const {
        return field(high, low) - (has(high) ? int64_t{2} << (high - low) : 0);
    }

    // By the lowest bit of its field. The number 31 is zero in some places, and the stack pointer in others.
    Operand general_or_sp(int low) const { return static_cast<Operand>(field(low + 4, low)); }
    Operand general(int low) const { return general_or_sp(low) == stack_pointer ? no_operand : general_or_sp(low); }
    Registers generals(int low) const { return (Registers{1} << field(low + 4, low)) & ~(Registers{1} << 31); }
    Registers vectors(int low) const { return first_vector << field(low + 4, low); }

    uint32_t bits = 0;
};

// The fields of registers. Rt is where Rd is, Rt2 where Ra is, and Rs where Rm is.
inline constexpr int rd = 0;
inline constexpr int rn = 5;
inline constexpr int ra = 10;
inline constexpr int rm = 16;

}  // namespace parscope::loops::aarch64
