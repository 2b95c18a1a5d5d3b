// The decoder for x86-64, on Zydis.
#include <Zydis/Zydis.h>

#include <algorithm>
#include <array>
#include <span>

#include "record/loops/decoders.hpp"

namespace parscope::loops::x86_64 {
namespace {

using schema::InstructionSet;

constexpr Operand stack_pointer = 4;
constexpr Operand frame_pointer = 5;
constexpr Registers first_vector = Registers{1} << general_registers;
// By the System V ABI: rax, rcx, rdx, rsi, rdi, r8 to r11, and all vector registers.
constexpr Registers lost_in_calls = 0xfc7 | ~(first_vector - 1);
constexpr Registers late_registers = 0xfc00 | ~((first_vector << 8) - 1);

struct Decoded {
    ZydisDecodedInstruction instruction;
    std::array<ZydisDecodedOperand, ZYDIS_MAX_OPERAND_COUNT> operands;
};

// What a mnemonic tells: "vfmadd231pd" is fused, on a vector of doubles.
struct Meaning {
    Arithmetic arithmetic = Arithmetic::none;
    uint8_t element_bits = 0;
    bool is_packed = false;
};

Meaning meaning_of(std::string_view name) {
    const auto begins = [&](std::initializer_list<const char*> starts) {
        return std::ranges::any_of(starts, [&](const char* start) { return name.starts_with(start); });
    };
    if (begins({"fadd", "fsub", "fmul"})) return {Arithmetic::plain, 80};
    if (begins({"fdiv"})) return {Arithmetic::division, 80};
    if (name == "fsqrt") return {Arithmetic::square_root, 80};
    if (name.starts_with('v')) name.remove_prefix(1);
    if (name.size() < 4) return {};
    const char form = name[name.size() - 2];
    const uint8_t bits = name.back() == 'd' ? 64 : name.back() == 's' ? 32 : name.back() == 'h' ? 16 : 0;
    if (bits == 0 || (form != 'p' && form != 's')) return {};
    const Arithmetic arithmetic = begins({"fmadd", "fmsub", "fnmadd", "fnmsub"}) ? Arithmetic::fused
                                  : begins({"div", "rcp"})                       ? Arithmetic::division
                                  : begins({"sqrt", "rsqrt"})                    ? Arithmetic::square_root
                                  : begins({"add", "sub", "mul", "min", "max", "hadd", "hsub", "dpp"})
                                      ? Arithmetic::plain
                                      : Arithmetic::none;
    return arithmetic == Arithmetic::none ? Meaning() : Meaning{arithmetic, bits, form == 'p'};
}

const Meaning& meaning_of(ZydisMnemonic mnemonic) {
    static const auto meanings = [] {
        std::array<Meaning, ZYDIS_MNEMONIC_MAX_VALUE + 1> all;
        for (size_t i = 0; i < all.size(); i++)
            if (const char* name = ZydisMnemonicGetString(static_cast<ZydisMnemonic>(i))) all[i] = meaning_of(name);
        return all;
    }();
    return meanings[mnemonic];
}

InstructionSet instruction_set_of(const ZydisDecodedInstruction& instruction) {
    switch (instruction.meta.isa_ext) {
        case ZYDIS_ISA_EXT_SSE:
        case ZYDIS_ISA_EXT_SSE2:
            // Code for any newer set has these too.
            return instruction.meta.category == ZYDIS_CATEGORY_PREFETCH ||
                           instruction.meta.category == ZYDIS_CATEGORY_MISC
                       ? InstructionSet::untold
                       : InstructionSet::sse2;
        case ZYDIS_ISA_EXT_SSE3:
        case ZYDIS_ISA_EXT_SSSE3:
        case ZYDIS_ISA_EXT_SSE4: return InstructionSet::sse4;
        case ZYDIS_ISA_EXT_AVX:
        case ZYDIS_ISA_EXT_FMA4: return InstructionSet::avx;
        case ZYDIS_ISA_EXT_AVX2:
        case ZYDIS_ISA_EXT_AVX2GATHER:
        case ZYDIS_ISA_EXT_FMA: return InstructionSet::avx2;
        case ZYDIS_ISA_EXT_AVX512EVEX:
        case ZYDIS_ISA_EXT_AVX512VEX: return InstructionSet::avx512;
        default: return InstructionSet::untold;
    }
}

Operand general(ZydisRegister name) {
    const ZydisRegister whole = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, name);
    return whole >= ZYDIS_REGISTER_RAX && whole <= ZYDIS_REGISTER_R15 ? static_cast<Operand>(whole - ZYDIS_REGISTER_RAX)
                                                                      : no_operand;
}

Registers set_of(ZydisRegister name) {
    const ZydisRegister whole = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, name);
    if (whole >= ZYDIS_REGISTER_ZMM0 && whole <= ZYDIS_REGISTER_ZMM31)
        return first_vector << (whole - ZYDIS_REGISTER_ZMM0);
    const Operand number = general(name);
    return number == no_operand || number == stack_pointer ? 0 : Registers{1} << number;
}

Operand operand_of(const ZydisDecodedOperand& operand) {
    return operand.type == ZYDIS_OPERAND_TYPE_MEMORY     ? in_memory
           : operand.type == ZYDIS_OPERAND_TYPE_REGISTER ? general(operand.reg.value)
                                                         : no_operand;
}

Memory memory_of(const ZydisDecodedOperand& operand, uint64_t next) {
    const ZydisDecodedOperandMem& place = operand.mem;
    return {.displacement = static_cast<int64_t>(static_cast<uint64_t>(place.disp.value) +
                                                 (place.base == ZYDIS_REGISTER_RIP ? next : 0)),
            .base = general(place.base),
            .index = general(place.index),
            .scale = std::max<uint8_t>(place.scale, 1),
            .bytes = static_cast<uint16_t>(operand.size / 8),
            .is_written = (operand.actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) != 0,
            .is_in_frame = place.base == ZYDIS_REGISTER_RBP && place.index == ZYDIS_REGISTER_NONE,
            .gathered_by = place.type == ZYDIS_MEMOP_TYPE_VSIB ? set_of(place.index) : 0};
}

Assignment assignment_of(const Decoded& decoded, uint64_t next) {
    const auto& [instruction, operands] = decoded;
    const Operand to = operand_of(operands[0]);
    const Operand from = operand_of(operands[1]);
    const ZydisDecodedOperand& last = operands[std::max<int>(instruction.operand_count_visible, 1) - 1];
    const bool has_number = last.type == ZYDIS_OPERAND_TYPE_IMMEDIATE;
    const int64_t number = has_number ? static_cast<int32_t>(last.imm.value.s) : 0;
    switch (instruction.mnemonic) {
        case ZYDIS_MNEMONIC_MOV:
        case ZYDIS_MNEMONIC_MOVSX:
        case ZYDIS_MNEMONIC_MOVSXD:
        case ZYDIS_MNEMONIC_MOVZX: return {.to = to, .first = from, .constant = number};
        case ZYDIS_MNEMONIC_CDQE: return {.to = 0, .first = 0};
        case ZYDIS_MNEMONIC_ADD: return {.to = to, .first = to, .second = from, .constant = number};
        case ZYDIS_MNEMONIC_SUB: return {.to = to, .first = to, .second = from, .factor = -1, .constant = -number};
        case ZYDIS_MNEMONIC_INC: return {.to = to, .first = to, .constant = 1};
        case ZYDIS_MNEMONIC_DEC: return {.to = to, .first = to, .constant = -1};
        case ZYDIS_MNEMONIC_NEG: return {.to = to, .second = to, .factor = -1};
        case ZYDIS_MNEMONIC_XOR: return {.to = to == from ? to : no_operand};
        case ZYDIS_MNEMONIC_SHL:
            return has_number ? Assignment{.to = to, .second = to, .factor = int64_t{1} << (number & 31)}
                              : Assignment();
        case ZYDIS_MNEMONIC_IMUL:
            if (instruction.operand_count_visible == 1) return {};
            if (has_number) return {.to = to, .second = from, .factor = number};
            return {.to = to, .second = from, .multiplier = to};
        case ZYDIS_MNEMONIC_LEA: {
            const Memory sum = memory_of(operands[1], next);
            return {
                .to = to, .first = sum.base, .second = sum.index, .factor = sum.scale, .constant = sum.displacement};
        }
        default: return {};
    }
}

Flow flow_of(const ZydisDecodedInstruction& instruction) {
    const ZydisMnemonic mnemonic = instruction.mnemonic;
    if (mnemonic == ZYDIS_MNEMONIC_UD2 || mnemonic == ZYDIS_MNEMONIC_HLT || mnemonic == ZYDIS_MNEMONIC_INT3)
        return Flow::stop;
    switch (instruction.meta.category) {
        case ZYDIS_CATEGORY_NOP:
        case ZYDIS_CATEGORY_WIDENOP: return Flow::padding;
        case ZYDIS_CATEGORY_CALL: return Flow::call;
        case ZYDIS_CATEGORY_COND_BR: return Flow::branch;
        case ZYDIS_CATEGORY_UNCOND_BR: return Flow::jump;
        case ZYDIS_CATEGORY_RET: return Flow::stop;
        default: return Flow::onward;
    }
}

Instruction translate(const Decoded& decoded, uint64_t address) {
    const auto& [instruction, operands] = decoded;
    const uint64_t next = address + instruction.length;
    Instruction result{.address = address, .flow = flow_of(instruction)};
    if (result.flow == Flow::padding) return result;
    for (const ZydisDecodedOperand& operand : std::span(operands).first(instruction.operand_count)) {
        if (operand.type == ZYDIS_OPERAND_TYPE_REGISTER) {
            const Registers named = set_of(operand.reg.value);
            if ((operand.actions & ZYDIS_OPERAND_ACTION_MASK_READ) != 0) result.reads |= named;
            if ((operand.actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) != 0) result.writes |= named;
        } else if (operand.type == ZYDIS_OPERAND_TYPE_MEMORY) {
            result.reads |= set_of(operand.mem.base) | set_of(operand.mem.index);
            if (operand.visibility != ZYDIS_OPERAND_VISIBILITY_HIDDEN && operand.mem.type != ZYDIS_MEMOP_TYPE_AGEN &&
                instruction.meta.category != ZYDIS_CATEGORY_PREFETCH)
                result.memory = memory_of(operand, next);
        } else if (operand.type == ZYDIS_OPERAND_TYPE_IMMEDIATE && operand.imm.is_relative != 0) {
            (result.flow == Flow::call ? result.callee : result.targets.emplace_back()) = next + operand.imm.value.u;
        }
    }
    result.looks_optimised = ((result.reads | result.writes) & late_registers) != 0;
    if (result.flow == Flow::call) result.writes |= lost_in_calls;
    result.assignment = assignment_of(decoded, next);
    result.opens_frame = instruction.mnemonic == ZYDIS_MNEMONIC_MOV && result.assignment.to == frame_pointer &&
                         result.assignment.first == stack_pointer;
    const Meaning& meaning = meaning_of(instruction.mnemonic);
    result.arithmetic = meaning.arithmetic;
    result.element_bits = meaning.element_bits;
    result.vector_bits = meaning.is_packed ? std::max<uint16_t>(instruction.avx.vector_length, 128) : 0;
    result.instruction_set = instruction_set_of(instruction);
    return result;
}

// The instructions just before an indirect jump say where its table may be, and a comparison how long that is. It
// holds addresses, or in position-independent code distances from its own start.
class TableFinder {
public:
    void note(const Decoded& decoded, const std::vector<Instruction>& so_far) {
        constexpr size_t nearby = 10;
        const Instruction& last = so_far.back();
        const auto& [instruction, operands] = decoded;
        if (instruction.mnemonic == ZYDIS_MNEMONIC_LEA && operands[1].mem.base == ZYDIS_REGISTER_RIP &&
            last.assignment.to >= 0)
            addresses_[last.assignment.to] = last.assignment.constant;
        if (instruction.mnemonic == ZYDIS_MNEMONIC_CMP && operands[1].type == ZYDIS_OPERAND_TYPE_IMMEDIATE)
            compared_ = {so_far.size(), operands[1].imm.value.u + 1};
        if (last.flow != Flow::jump || !last.targets.empty()) return;
        JumpTable table{.jump = so_far.size() - 1};
        if (compared_.first != 0 && so_far.size() - compared_.first < nearby) table.entries = compared_.second;
        Registers read = 0;
        for (const Instruction& before : std::span(so_far).last(std::min<size_t>(so_far.size(), 3))) {
            read |= before.reads;
            if (before.memory.scale != sizeof(uint64_t) || before.memory.base != no_operand) continue;
            table.address = before.memory.displacement;
            found.push_back(table);
        }
        table.entry_bytes = sizeof(int32_t);
        table.is_signed = true;
        for (size_t number = 0; number < addresses_.size(); number++) {
            table.origin = table.address = addresses_[number];
            if ((read >> number & 1) != 0 && table.address != 0) found.push_back(table);
        }
    }

    std::vector<JumpTable> found;

private:
    std::array<uint64_t, general_registers> addresses_{};
    std::pair<size_t, uint64_t> compared_;
};

}  // namespace

DecodedCode decode(std::string_view bytes, uint64_t start) {
    ZydisDecoder decoder;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    std::vector<Instruction> instructions;
    instructions.reserve(bytes.size() / 4);
    TableFinder tables;
    Decoded decoded{};
    for (size_t at = 0; at < bytes.size();) {
        if (ZYAN_FAILED(ZydisDecoderDecodeFull(&decoder, &bytes[at], bytes.size() - at, &decoded.instruction,
                                               decoded.operands.data()))) {
            instructions.push_back({.address = start + at++, .flow = Flow::stop});
            continue;
        }
        instructions.push_back(translate(decoded, start + at));
        at += decoded.instruction.length;
        tables.note(decoded, instructions);
    }
    return {std::move(instructions), std::move(tables.found)};
}

}  // namespace parscope::loops::x86_64
