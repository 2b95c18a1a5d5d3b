// Reads the frame of an AArch64 function that has no unwind table from its instructions.
#pragma once

#include <cstdint>
#include <optional>

namespace parscope::generated {

// Offsets are from the stack pointer, or from the frame pointer if `is_from_frame_pointer`.
struct Aarch64Frame {
    int64_t top = 0;                        // the caller's stack pointer
    std::optional<int64_t> frame_pointer;   // where the caller's is saved
    std::optional<int64_t> return_address;  // likewise; else it is still in the link register
    bool is_from_frame_pointer = false;
};

// What an instruction does to the stack pointer, and which registers it saves or restores there.
struct Aarch64Instruction {
    enum class Kind : uint8_t { other, branch, ret, set_frame_pointer, unknown_move };
    static constexpr uint32_t no_register = 31;

    Kind kind = Kind::other;
    int64_t moves = 0;
    int64_t offset = 0;  // of the first register or the new frame pointer, from the stack pointer before
    uint32_t first = no_register;
    uint32_t second = no_register;
    bool loads = false;
};

inline Aarch64Instruction decode_aarch64(uint32_t code) {
    using Kind = Aarch64Instruction::Kind;
    constexpr uint32_t none = Aarch64Instruction::no_register;
    const auto has = [code](uint32_t mask, uint32_t bits) { return (code & mask) == bits; };
    const auto field = [code](int low, int bits) { return code >> low & ((1U << bits) - 1); };
    const auto signed_field = [code](int low, int bits) -> int64_t {
        return static_cast<int32_t>(code << (32 - low - bits)) >> (32 - bits);
    };
    const int64_t immediate = int64_t{field(10, 12)} << 12 * field(22, 1);
    const bool loads = field(22, 1) != 0;

    if (code == 0xd65f03c0 || has(0xfffffbff, 0xd65f0bff)) return {Kind::ret};  // RET, RETAA, RETAB
    if (has(0x1c000000, 0x14000000)) return {has(0xffc00000, 0xd5000000) ? Kind::other : Kind::branch};  // not hints
    if (has(0xff8003ff, 0x910003fd)) return {Kind::set_frame_pointer, 0, immediate};                     // ADD x29, sp
    if (has(0xbf8003ff, 0x910003ff)) return {Kind::other, field(30, 1) != 0 ? -immediate : immediate};   // ADD, SUB
    // Any other ADD, SUB or AND into the stack pointer, and SVE's ADDVL.
    if (has(0xbf80001f, 0x9100001f) || has(0xbfe0001f, 0x8b20001f) || has(0xff80001f, 0x9200001f) ||
        has(0xffe0f81f, 0x0420501f))
        return {Kind::unknown_move};
    if (has(0x3a0003e0, 0x280003e0)) {  // LDP, STP
        const bool is_vector = field(26, 1) != 0;
        const bool is_whole = !is_vector && field(30, 2) == 2;
        const int64_t offset = signed_field(15, 7) * (is_vector ? 4 << field(30, 2) : is_whole ? 8 : 4);
        return {Kind::other,
                field(23, 1) != 0 ? offset : 0,
                field(23, 2) == 1 ? 0 : offset,
                is_whole ? field(0, 5) : none,
                is_whole ? field(10, 5) : none,
                loads};
    }
    if (has(0x3b2007e0, 0x380007e0)) {  // LDR and STR that move the stack pointer
        const int64_t offset = signed_field(12, 9);
        const uint32_t target = has(0xc4800000, 0xc0000000) ? field(0, 5) : none;
        return {Kind::other, offset, field(11, 1) != 0 ? offset : 0, target, none, loads};
    }
    if (has(0xff8003e0, 0xf90003e0)) return {Kind::other, 0, 8 * int64_t{field(10, 12)}, field(0, 5), none, loads};
    return {};
}

// `Memory` is that of `BareFrame`.
template <class Memory>
class Aarch64Code {
public:
    explicit Aarch64Code(Memory& memory) : memory_(memory) {}

    // From `start`, as far as it has been run. A function may make its frame only after some tests.
    std::optional<Aarch64Frame> by_prologue(uintptr_t start, uintptr_t pc) {
        constexpr uintptr_t max_searched_code = 4096;
        Aarch64Frame frame;  // from the stack pointer at the start
        int64_t sp = 0;
        std::optional<int64_t> frame_pointer;
        for (uintptr_t at = start; at < pc && at - start < max_searched_code; at += 4) {
            const Aarch64Instruction next = instruction_at(at);
            if (next.kind == Kind::unknown_move && !frame_pointer) return std::nullopt;
            if (next.kind == Kind::set_frame_pointer) frame_pointer = sp + next.offset;
            if (sp != 0 && next.kind != Kind::other && next.kind != Kind::set_frame_pointer) break;
            if (!next.loads) note_places(next, sp, frame);
            sp += next.moves;
        }
        const int64_t base = frame_pointer.value_or(sp);
        const auto from_base = [base](std::optional<int64_t> place) { return place ? *place - base : place; };
        return Aarch64Frame{-base, from_base(frame.frame_pointer), from_base(frame.return_address),
                            frame_pointer.has_value()};
    }

    // Of one that is about to return.
    std::optional<Aarch64Frame> by_epilogue(uintptr_t pc) {
        constexpr uintptr_t max_instructions = 16;
        Aarch64Frame frame;
        for (uintptr_t at = pc; at < pc + 4 * max_instructions; at += 4) {
            const Aarch64Instruction next = instruction_at(at);
            if (next.kind == Kind::ret) return frame;
            if (next.kind != Kind::other || next.moves < 0) break;
            if (next.loads) note_places(next, frame.top, frame);
            frame.top += next.moves;
        }
        return std::nullopt;
    }

private:
    using Kind = Aarch64Instruction::Kind;

    // By whole words, since the next page may not be there.
    Aarch64Instruction instruction_at(uintptr_t address) {
        uintptr_t two = 0;
        if (!memory_.word(address & -sizeof two, two)) return {Kind::branch};
        return decode_aarch64(two >> address % sizeof two * 8);
    }

    // Both are scratch registers in between, so a prologue's first store counts, and an epilogue's last load.
    static void note_places(const Aarch64Instruction& instruction, int64_t sp, Aarch64Frame& frame) {
        int64_t place = sp + instruction.offset;
        for (const uint32_t number : {instruction.first, instruction.second}) {
            if (number == 29 && (instruction.loads || !frame.frame_pointer)) frame.frame_pointer = place;
            if (number == 30 && (instruction.loads || !frame.return_address)) frame.return_address = place;
            place += 8;
        }
    }

    Memory& memory_;
};

}  // namespace parscope::generated
