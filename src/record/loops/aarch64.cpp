// The decoder for AArch64. Each instruction is one word whose fields have fixed places, so it needs no library. It
// tells only what loops are described by, and takes a word that is no instruction for its nearest kin. The groups and
// fields have the names of Arm's "A64 instruction set encoding".
#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <span>

#include "record/loops/aarch64_jump_tables.hpp"
#include "record/loops/aarch64_word.hpp"
#include "record/loops/decoders.hpp"

namespace parscope::loops::aarch64 {
namespace {

using schema::InstructionSet;

constexpr Registers for_values = 0x1fffffff;  // x0 to x28
constexpr Registers lost_in_calls = 0x4007ffff | ~(first_vector - 1);
// Values are followed only through general registers, so the flags and the system's registers pass for a vector.
constexpr Registers unfollowed = first_vector;

// The bits of an element, by a word's bits 23 and 22.
using Sizes = std::array<uint8_t, 4>;
constexpr Sizes by_ftype{32, 64, 32, 16};
constexpr Sizes by_sz{32, 64, 32, 64};
constexpr Sizes by_size{16, 16, 32, 64};
constexpr Sizes halves{16, 16, 16, 16};

struct Operation {
    Encoding encoding;
    Arithmetic arithmetic;
    Sizes sizes;
};

// In each table the first that fits counts. As on x86-64, an estimate counts as what it estimates, and comparisons,
// conversions and changes of sign are no arithmetic.
constexpr Operation scalar_operations[] = {
    {"00011111", Arithmetic::fused, by_ftype},                        // fmadd, fnmsub
    {"00011110 ..1..... 000110", Arithmetic::division, by_ftype},     // fdiv
    {"00011110 ..1..... ....10", Arithmetic::plain, by_ftype},        // fmul, fadd, fmax
    {"00011110 ..100001 110000", Arithmetic::square_root, by_ftype},  // fsqrt
};

// Bit 28 makes each of these scalar.
constexpr Operation neon_operations[] = {
    {"0.1.1110 0.1..... 111111", Arithmetic::division, by_sz},  // fdiv
    {"0.0.1110 ..1..... 111.11", Arithmetic::fused, by_sz},     // frecps, frsqrts, fmlal
    {"0...1110 ..1..... 110011", Arithmetic::fused, by_sz},     // fmla, fmls
    {"0...1110 ..1..... 110..1", Arithmetic::plain, by_sz},     // fadd, fsub, fmul, fmaxnm
    {"0...1110 ..1..... 111101", Arithmetic::plain, by_sz},     // fmax, fmin
    {"0.1.1110 010..... 001111", Arithmetic::division, halves},
    {"0.0.1110 .10..... 001111", Arithmetic::fused, halves},
    {"0.0.1110 .10..... 000011", Arithmetic::fused, halves},
    {"0...1110 .10..... 000..1", Arithmetic::plain, halves},
    {"0...1110 .10..... 001101", Arithmetic::plain, halves},
    {"0.0.1110 1.100001 110110", Arithmetic::division, by_sz},     // frecpe
    {"0.1.1110 1.100001 11.110", Arithmetic::square_root, by_sz},  // frsqrte, fsqrt
    {"0.0.1110 11111001 110110", Arithmetic::division, halves},
    {"0.1.1110 11111001 11.110", Arithmetic::square_root, halves},
    {"0.1.1110 ..110000 11..10", Arithmetic::plain, by_sz},  // faddp and fmaxv, within one vector
    {"0.0.1110 ..110000 11..10", Arithmetic::plain, halves},
    {"0.101110 ..0..... 110..1", Arithmetic::fused, by_size},  // fcmla
    {"0.101110 ..0..... 111.01", Arithmetic::plain, by_size},  // fcadd
    {"0...1111 ........ 1001.0", Arithmetic::plain, by_size},  // fmul by one element
    {"0...1111 ........ 0.01.0", Arithmetic::fused, by_size},  // fmla, fmls, fcmla
    {"0.101111 ........ 0.11.0", Arithmetic::fused, by_size},  // fcmla
    {"0.001111 10...... 0.00.0", Arithmetic::fused, by_size},  // fmlal
    {"0.101111 10...... 1.00.0", Arithmetic::fused, by_size},  // fmlal2
};

constexpr Operation sve_operations[] = {
    {"01100101 ..1", Arithmetic::fused, by_size},                    // fmla, fmad
    {"01100101 ..0..... 00011", Arithmetic::fused, by_size},         // frecps, frsqrts
    {"01100101 ..0..... 0000", Arithmetic::plain, by_size},          // fadd, fsub, fmul
    {"01100101 ..00110. 100", Arithmetic::division, by_size},        // fdiv, fdivr
    {"01100101 ..010... 100", Arithmetic::fused, by_size},           // ftmad
    {"01100101 ..0..... 100", Arithmetic::plain, by_size},           // fadd, fmax under a predicate
    {"01100101 ..001101 101", Arithmetic::square_root, by_size},     // fsqrt
    {"01100101 ..001110 001100", Arithmetic::division, by_size},     // frecpe
    {"01100101 ..001111 001100", Arithmetic::square_root, by_size},  // frsqrte
    {"01100101 ..000... 001", Arithmetic::plain, by_size},           // faddv, fmaxv
    {"01100101 ..011000 001", Arithmetic::plain, by_size},           // fadda
    {"01100100 ..0..... 0", Arithmetic::fused, by_size},             // fcmla
    {"01100100 ..0.0... 100", Arithmetic::plain, by_size},           // fcadd, faddp
    {"01100100 ..1..... 00000", Arithmetic::fused, by_size},         // fmla by one element
    {"01100100 ..1..... 001000", Arithmetic::plain, by_size},        // fmul
    {"01100100 1.1..... 0001", Arithmetic::fused, {0, 0, 16, 32}},   // fcmla
    {"01100100 101..... 01.0", Arithmetic::fused, by_size},          // fmlalb
    {"01100100 101..... 10.00", Arithmetic::fused, by_size},
    {"01100100 1.1..... 111001", Arithmetic::fused, by_size},  // fmmla
};

void find_arithmetic(Word word, std::span<const Operation> operations, uint32_t vector_bits, Instruction& result) {
    const auto found = std::ranges::find_if(operations, [&](const Operation& one) { return word.is(one.encoding); });
    if (found == operations.end()) return;
    result.arithmetic = found->arithmetic;
    result.element_bits = found->sizes[word.field(23, 22)];
    result.vector_bits = vector_bits;
}

void decode_branch_or_system(Word word, Instruction& result) {
    const auto target = [&](int high, int low) { return result.address + 4 * word.signed_field(high, low); };
    if (word.is("000101")) {  // b
        result.flow = Flow::jump;
        result.targets = {target(25, 0)};
    } else if (word.is("100101")) {  // bl
        result.flow = Flow::call;
        result.callee = target(25, 0);
    } else if (word.is("01010100")) {  // b.cond, of which two conditions always hold
        result.flow = word.field(3, 1) == 7 ? Flow::jump : Flow::branch;
        result.targets = {target(23, 5)};
    } else if (word.is(".01101")) {  // cbz, tbz
        result.flow = Flow::branch;
        result.targets = {target(word.has(25) ? 18 : 23, 5)};
        result.reads = word.generals(rd);
    } else if (word.is("1101011")) {  // br, blr and ret, also with an authenticated pointer
        result.flow = word.field(23, 21) == 0 ? Flow::jump : word.field(23, 21) == 1 ? Flow::call : Flow::stop;
        result.reads = word.generals(rn);
    } else if (word.is("11010100 000")) {  // svc
        result.reads = unfollowed;
        result.writes = 1;
    } else if (word.is("11010101 00000011 00100000 00011111")) {  // nop
        result.flow = Flow::padding;
    } else if (word.is("11010101 001")) {  // mrs
        result.reads = unfollowed;
        result.writes = word.generals(rd);
    } else if (!word.is("11010101")) {  // brk
        result.flow = Flow::stop;
    }
    if (result.flow == Flow::call) result.writes = lost_in_calls;
}

void decode_with_immediate(Word word, Instruction& result) {
    const Operand to = word.general(rd);
    result.reads = word.generals(rn);
    result.writes = word.generals(rd);
    if (word.is("...10000")) {  // adr, adrp
        const int64_t offset = word.signed_field(23, 5) * 4 + word.field(30, 29);
        const uint64_t address = word.has(31) ? (result.address / 4096 + offset) * 4096 : result.address + offset;
        result.reads = 0;
        result.assignment = {.to = to, .constant = static_cast<int64_t>(address)};
    } else if (word.is("...10001 0")) {  // add, sub, cmp
        const int64_t number = word.field(21, 10) << (word.has(22) ? 12 : 0);
        result.assignment = {.to = word.has(29) ? to : word.general_or_sp(rd),
                             .first = word.general_or_sp(rn),
                             .constant = word.has(30) ? -number : number};
    } else if (word.is(".1110010 1")) {  // movk
        result.reads = word.generals(rd);
    } else if (word.is("...10010 1")) {  // movz, movn
        const uint64_t shifted = static_cast<uint64_t>(word.field(20, 5)) << 16 * word.field(22, 21);
        const auto number = static_cast<int64_t>(word.has(30) ? shifted : ~shifted);
        result.reads = 0;
        result.assignment = {.to = to, .constant = word.has(31) ? number : static_cast<int32_t>(number)};
    } else if (word.is(".0110011 0")) {  // bfi
        result.reads |= word.generals(rd);
    } else if (word.is("...10011 0")) {  // lsl, sxtw and sbfiz, unless they cut an `int` short
        const int rotation = word.field(21, 16);
        const int top = word.field(15, 10);
        if (top + 1 == rotation || (top == 31 && (rotation == 0 || rotation > top)))
            result.assignment = {
                .to = to, .second = word.general(rn), .factor = int64_t{1} << (-rotation & (word.has(31) ? 63 : 31))};
    } else if (word.is("...10011 1")) {  // extr
        result.reads |= word.generals(rm);
    }
}

void decode_with_registers(Word word, Instruction& result) {
    const Operand to = word.general(rd);
    const auto shifted = [&](int shift) { return (word.has(30) ? -1 : 1) * (int64_t{1} << shift); };
    result.reads = word.generals(rn) | word.generals(rm);
    result.writes = word.generals(rd);
    if (word.is(".0101010 000..... 00000011 111")) {  // mov
        result.assignment = {.to = to, .first = word.general(rm)};
    } else if (word.is("...01011 000..... 0")) {  // add, sub
        result.assignment = {
            .to = to, .first = word.general(rn), .second = word.general(rm), .factor = shifted(word.field(14, 10))};
    } else if (word.is("...01011 001..... .1")) {  // the same with an extended `int`, or with the stack pointer
        result.assignment = {.to = word.has(29) ? to : word.general_or_sp(rd),
                             .first = word.general_or_sp(rn),
                             .second = word.general(rm),
                             .factor = shifted(word.field(12, 10))};
    } else if (word.is("...11011 .0") && word.general(rn) != no_operand) {  // madd, msub, smaddl
        result.reads |= word.generals(ra);
        result.assignment = {.to = to,
                             .first = word.general(ra),
                             .second = word.general(rm),
                             .multiplier = word.general(rn),
                             .factor = word.has(15) ? -1 : 1};
    } else if (word.is("...11010 010")) {  // ccmp
        result.writes = 0;
    } else if (word.is("...11010 .00")) {  // adc, csel
        result.reads |= unfollowed;
    } else if (word.is(".1.11010 110")) {  // clz, rev
        result.reads = word.generals(rn);
    }
}

// The registers of a load or a store. `pair` is the field of the second, if there is one.
void transfer(Word word, bool is_load, Instruction& result, std::optional<int> pair = std::nullopt) {
    result.memory.is_written = !is_load;
    Registers& moved = is_load ? result.writes : result.reads;
    if (word.has(26)) {
        moved |= word.vectors(rd) | (pair ? word.vectors(*pair) : 0);
        return;
    }
    moved |= word.generals(rd) | (pair ? word.generals(*pair) : 0);
    result.assignment = is_load ? Assignment{.to = word.general(rd), .first = in_memory}
                                : Assignment{.to = in_memory, .first = word.general(rd)};
    if (pair) result.memory.paired = word.general(*pair);
}

// The modes 1 and 3 add the offset to the base register, after the access and before it.
void add_offset(int64_t offset, int mode, Memory& memory) {
    memory.displacement = mode != 1 ? offset : 0;
    memory.advance = static_cast<int16_t>(mode % 2 == 1 ? offset : 0);
}

void decode_structures(Word word, Instruction& result) {
    constexpr std::array<int, 16> registers_by_opcode{4, 1, 4, 1, 3, 1, 3, 1, 2, 1, 2, 1, 1, 1, 1, 1};
    Memory& memory = result.memory;
    if (word.has(24)) {  // one element for each register
        const int scale = word.field(15, 14);
        const int size = scale == 3 ? word.field(11, 10) : scale == 2 ? 2 + word.field(10, 10) : scale;
        memory.bytes = (2 * word.field(13, 13) + word.field(21, 21) + 1) << size;
    } else {
        memory.bytes = registers_by_opcode[word.field(15, 12)] * (word.has(30) ? 16 : 8);
    }
    if (word.has(23)) memory.advance_by = word.general(rm);
    if (word.has(23) && memory.advance_by == no_operand) memory.advance = static_cast<int16_t>(memory.bytes);
    result.instruction_set = InstructionSet::neon;
    transfer(word, word.has(22), result);
}

void decode_load_or_store(Word word, Instruction& result) {
    const bool is_vector = word.has(26);
    const int size = word.field(31, 30);
    result.reads = word.generals(rn);
    Memory& memory = result.memory = {.base = word.general_or_sp(rn), .bytes = static_cast<uint16_t>(1 << size)};
    if (word.is("0.00110")) {  // ld1 to ld4
        decode_structures(word, result);
    } else if (word.is("..001000")) {  // ldxr, stlr, cas
        const bool is_swap = word.has(21) && (word.has(23) || size < 2);
        const bool is_pair = word.has(21) && !word.has(23);
        memory.is_written = is_swap || !word.has(22);
        if (is_pair) memory.bytes = word.has(30) ? 16 : 8;
        result.reads = unfollowed;
        result.writes = !memory.is_written ? word.generals(rd) | word.generals(ra) : word.generals(rm);
        if (is_swap && is_pair) result.writes |= result.writes << 1 & ~(Registers{1} << stack_pointer);
    } else if (word.is("..111000 ..1..... ....00")) {  // ldadd, swp, ldapr
        memory.is_written = word.field(15, 12) != 12;
        result.reads = unfollowed;
        result.writes = word.generals(rd);
    } else if (word.is("11111000 ..1..... .....1") || word.is("11011001 ..1") || word.is("00011.01 ..0..... ....01")) {
        // Authenticated loads, memory's tags and whole copies are rare, and may change any register that they name.
        memory = {};
        result.reads = unfollowed;
        result.writes = word.generals(rd) | word.generals(rn) | word.generals(rm);
    } else if (word.is("11011000") || word.is("1111100. 10")) {  // prfm
        memory = {};
    } else if (word.is("..011.00")) {  // ldr of a literal
        memory = {.displacement = static_cast<int64_t>(result.address + 4 * word.signed_field(23, 5)),
                  .bytes = static_cast<uint16_t>(4 << (is_vector ? size : size % 2))};
        transfer(word, true, result);
    } else if (word.is("..101")) {  // ldp, stp
        const int bytes = 4 << (is_vector ? size : size / 2);
        memory.bytes = 2 * bytes;
        add_offset(bytes * word.signed_field(21, 15), word.field(24, 23), memory);
        transfer(word, word.has(22), result, ra);
    } else {  // ldr, str
        if (is_vector && word.has(23)) memory.bytes = 16;
        if (word.is("..111.01")) {
            memory.displacement = int64_t{memory.bytes} * word.field(21, 10);
        } else if (word.is("..111.00 ..1..... ....10")) {
            memory.index = word.general(rm);
            memory.scale = word.has(12) ? memory.bytes : 1;
        } else {
            add_offset(word.signed_field(20, 12), word.field(11, 10), memory);
        }
        transfer(word, word.has(22) || (word.has(23) && !is_vector), result);
    }
    if (memory.advance != 0 || memory.advance_by != no_operand) result.writes |= word.generals(rn);
    // Pairs save and restore registers, in optimised code too.
    memory.is_in_frame = memory.base >= frame_pointer && memory.index == no_operand && !word.is("..101");
}

void decode_floating_point_or_neon(Word word, Instruction& result) {
    const bool is_conversion = word.is(".0.11110 ..0") || word.is(".0.11110 ..1..... 000000");
    const bool is_to_general = (is_conversion && !word.is("........ .....01") && !word.is("........ .....111")) ||
                               word.is("0.001110 000..... 001.11");  // fcvtzs, fmov, umov
    result.instruction_set = InstructionSet::neon;
    result.reads = word.vectors(rn);
    result.writes = is_to_general ? word.generals(rd) : word.vectors(rd);
    if (word.is(".0.1")) {
        find_arithmetic(word, scalar_operations, 0, result);
    } else {
        find_arithmetic(word, neon_operations, word.has(28) ? 0 : word.has(30) ? 128 : 64, result);
    }
}

// `length` is a vector's, in bytes.
void decode_sve_access(Word word, int length, Instruction& result) {
    const bool is_store = word.is("111");
    const int mode = word.field(15, 13);
    const int size = word.field(24, 23);  // the logarithm of an element's bytes in memory
    const int form = word.field(22, 21);  // the same in the register, or the number of registers less one
    Memory& memory = result.memory = {.base = word.general_or_sp(rn), .is_written = is_store};
    const auto index_by = [&](int shift) {
        memory.index = word.general(rm);
        memory.scale = 1 << shift;
    };
    const bool is_prefetch = word.is("1.000100 0.1..... 0") || word.is("11000100 011") ||
                             word.is("10000101 11...... 0") || word.is("1000010. .00..... 11") ||
                             word.is("1100010. .00..... 111");
    if (is_prefetch) {
        memory = {};
        return;
    }
    if (word.is("10000101 10...... 0.0") || word.is("11100101 10...... 0.0")) {  // ldr, str
        memory.bytes = word.has(14) ? length : length / 8;
    } else if (word.is("1000010. .1...... 1")) {  // ld1r, whose sizes are those of ld1
        memory.bytes = 1 << (word.field(14, 13) >= size ? size : 3 - size);
    } else if (word.is("101..... ........ 00")) {  // ld1rq
        memory.bytes = word.has(21) ? 32 : 16;
        if (mode == 0) index_by(size);
    } else if (word.is("101..... ........ 11") || word.is("111..... ........ 011") ||
               word.is("111..... ...1.... 111")) {  // ldnt1, ld2 to ld4
        memory.bytes = length * (form + 1);
        if (mode != 7) index_by(size);
    } else if (word.is("101") || (is_store && (mode == 2 || mode == 7))) {  // ld1, st1
        const bool extends_sign = form < size;
        memory.bytes = length >> std::abs(form - size);
        if (mode < 4) index_by(extends_sign ? 3 - size : size);
    } else {
        const bool has_vector_base = is_store ? mode == 1 || (mode == 5 && word.has(22)) : mode >= 4 && form < 2;
        memory = {.bytes = static_cast<uint16_t>(length), .is_written = is_store};
        memory.gathered_by = word.vectors(has_vector_base ? rn : rm);
    }
    (is_store ? result.reads : result.writes) = word.vectors(rd);
}

void decode_sve(Word word, uint32_t bits, Instruction& result) {
    constexpr int all_elements = 31;
    const int length = static_cast<int>(std::clamp<uint32_t>(bits, 128, 2048)) / 8;
    result.instruction_set = InstructionSet::sve;
    if (word.has(31)) {
        decode_sve_access(word, length, result);
        result.memory.has_unknown_size = bits == 0;
    } else if (word.is("00000100 ..1..... 0101")) {  // addvl, addpl, rdvl
        result.reads = word.generals(rm);
        result.writes = word.generals(rd);
        if (bits != 0 && !word.has(11))
            result.assignment = {.to = word.general_or_sp(rd),
                                 .first = word.has(23) ? no_operand : word.general_or_sp(rm),
                                 .constant = word.signed_field(10, 5) * (word.has(22) ? length / 8 : length)};
    } else if (word.is("00000100 ..1..... 111")) {  // cntd, incd, uqdecd
        const bool is_count = !word.has(20) && !word.has(12);
        const bool is_down = word.has(word.has(12) ? 11 : 10);
        const int64_t number = int64_t{word.field(19, 16) + 1} * (length >> word.field(23, 22));
        result.writes = word.generals(rd);
        result.reads = is_count ? 0 : result.writes;
        if (bits != 0 && word.field(9, 5) == all_elements)
            result.assignment = {.to = word.general(rd),
                                 .first = is_count ? no_operand : word.general(rd),
                                 .constant = is_down ? -number : number};
    } else if (word.is("00100101 ..100000 10") || word.is("00100101 ..101... 10001") ||
               word.is("00000101 ..1.000. 101")) {  // cntp, incp, lastb
        result.reads = unfollowed;
        result.writes = word.generals(rd);
    } else if (!word.is("001")) {  // the others set predicates, or take no vector but their own
        result.reads = word.vectors(rn) | word.vectors(rm);
        result.writes = word.vectors(rd);
        find_arithmetic(word, sve_operations, 8 * length, result);
    }
}

Instruction translate(Word word, uint64_t address, uint32_t sve_bits) {
    Instruction result{.address = address};
    if (word.is("...100")) {
        decode_with_immediate(word, result);
    } else if (word.is("...101")) {
        decode_branch_or_system(word, result);
    } else if (word.is("....1.0")) {
        decode_load_or_store(word, result);
    } else if (word.is("....101")) {
        decode_with_registers(word, result);
    } else if (word.is("....111")) {
        decode_floating_point_or_neon(word, result);
    } else if (word.is("...0010")) {
        decode_sve(word, sve_bits, result);
    } else if (!word.is("1..0000")) {  // which are SME's
        result.flow = Flow::stop;
    }
    result.opens_frame =
        result.assignment.to == stack_pointer || (result.memory.base == stack_pointer && result.memory.advance != 0);
    return result;
}

}  // namespace

DecodedCode decode(std::string_view bytes, uint64_t start, uint32_t sve_bits) {
    DecodedCode code;
    code.instructions.reserve(bytes.size() / sizeof(Word));
    TableFinder tables;
    Registers from_earlier_blocks = 0;
    for (size_t at = 0; at + sizeof(Word) <= bytes.size(); at += sizeof(Word)) {
        Word word;
        std::memcpy(&word.bits, &bytes[at], sizeof(Word));
        Instruction& instruction = code.instructions.emplace_back(translate(word, start + at, sve_bits));
        // No frame pointer tells unoptimised code here, so it takes more to rule that out.
        const bool only_tests = instruction.writes == 0 && instruction.memory.bytes == 0;
        instruction.looks_optimised =
            instruction.flow != Flow::call && (((instruction.reads | instruction.writes) & late_registers) != 0 ||
                                               (!only_tests && (instruction.reads & from_earlier_blocks) != 0));
        from_earlier_blocks = instruction.targets.empty() ? from_earlier_blocks & ~instruction.writes : for_values;
        tables.note(word, code);
    }
    return code;
}

}  // namespace parscope::loops::aarch64
