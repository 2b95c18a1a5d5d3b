#include "record/symbols/frame_rules.hpp"

#include <dwarf.h>

#include <cstdlib>
#include <span>
#include <utility>

namespace parscope::symbols {
namespace {

using Value = std::optional<uint64_t>;

Value combine(uint8_t operation, uint64_t left, uint64_t right) {
    switch (operation) {
        case DW_OP_plus: return left + right;
        case DW_OP_minus: return left - right;
        case DW_OP_mul: return left * right;
        case DW_OP_and: return left & right;
        case DW_OP_shl: return right < 64 ? left << right : 0;
        case DW_OP_ge: return static_cast<int64_t>(left) >= static_cast<int64_t>(right) ? 1 : 0;
        default: return std::nullopt;
    }
}

// Evaluates the expressions that compilers write for realigned stacks, PLT stubs and signal frames.
struct Evaluator {
    const Registers& registers;
    const StackCopy& memory;
    Value frame_address;

    Value in_register(uint64_t number, uint64_t offset = 0) const {
        if (number < arch::register_count) return registers[number] ? Value(*registers[number] + offset) : std::nullopt;
        // The thread is taken to have our own length of vectors, which few programs change.
        if (number == arch::vector_length_register) return arch::vector_length() + offset;
        return std::nullopt;
    }

    Value apply(const Dwarf_Op& op, std::vector<uint64_t>& stack) const {
        if (op.atom == DW_OP_call_frame_cfa) return frame_address;
        if (op.atom == DW_OP_bregx) return in_register(op.number, op.number2);
        if (op.atom >= DW_OP_breg0 && op.atom <= DW_OP_breg31) return in_register(op.atom - DW_OP_breg0, op.number);
        if (op.atom >= DW_OP_lit0 && op.atom <= DW_OP_lit31) return op.atom - DW_OP_lit0;
        if (op.atom >= DW_OP_const1u && op.atom <= DW_OP_consts) return op.number;
        if (stack.empty()) return std::nullopt;
        const uint64_t top = stack.back();
        stack.pop_back();
        if (op.atom == DW_OP_stack_value) return top;
        if (op.atom == DW_OP_plus_uconst) return top + op.number;
        if (op.atom == DW_OP_deref) return memory.word_at(top);
        if (stack.empty()) return std::nullopt;
        const uint64_t below = stack.back();
        stack.pop_back();
        return op.atom == DW_OP_drop ? below : combine(op.atom, below, top);
    }

    Value value_of(std::span<const Dwarf_Op> expression) const {
        std::vector<uint64_t> stack;
        for (const Dwarf_Op& op : expression) {
            const Value value = apply(op, stack);
            if (!value) return std::nullopt;
            stack.push_back(*value);
        }
        return stack.empty() ? Value() : stack.back();
    }

    Value saved_at(std::span<const Dwarf_Op> location) const {
        if (location.front().atom == DW_OP_regx) return in_register(location.front().number);
        const Value value = value_of(location);
        return !value || location.back().atom == DW_OP_stack_value ? value : memory.word_at(*value);
    }
};

}  // namespace

FrameRules::FrameRules(std::unique_ptr<ElfFile> file) : file_(std::move(file)) {
    if (!file_) return;
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(file_->elf(), i, &segment) != nullptr; i++)
        if (segment.p_type == PT_LOAD) segments_.push_back(segment);
    rules_.reset(dwarf_getcfi_elf(file_->elf()));
    file_->finish_reading();
}

std::optional<uint64_t> FrameRules::address_of(uint64_t offset) const {
    for (const GElf_Phdr& segment : segments_)
        if (offset - segment.p_offset < segment.p_filesz) return offset - segment.p_offset + segment.p_vaddr;
    return std::nullopt;
}

Step FrameRules::step(uint64_t address, const Registers& registers, const StackCopy& stack) const {
    Step step;
    Dwarf_Frame* frame = nullptr;
    if (!rules_ || dwarf_cfi_addrframe(rules_.get(), address, &frame) != 0) return step;
    const std::unique_ptr<Dwarf_Frame, decltype(&std::free)> owner(frame, std::free);
    if (dwarf_frame_info(frame, nullptr, nullptr, &step.from_signal) != arch::return_address) return step;

    Evaluator evaluator{registers, stack};
    Dwarf_Op* ops = nullptr;
    size_t count = 0;
    if (dwarf_frame_cfa(frame, &ops, &count) == 0) evaluator.frame_address = evaluator.value_of({ops, count});

    for (size_t number = 0; number < arch::register_count; number++) {
        std::array<Dwarf_Op, 3> room{};
        if (dwarf_frame_register(frame, static_cast<int>(number), room.data(), &ops, &count) != 0) return step;
        if (count > 0) {
            step.caller[number] = evaluator.saved_at({ops, count});
        } else if (number == stack_pointer) {
            step.caller[number] = evaluator.frame_address;
        } else if (number != arch::return_address || (arch::has_link_register && ops == nullptr)) {
            // Also where libdw says "undefined": some of its versions say so of rbx, which every function preserves.
            step.caller[number] = registers[number];
        } else if (ops != nullptr) {
            // A thread's first function declares its return address undefined.
            step.result = Step::Result::outermost;
            return step;
        }
    }
    // A caller's own link register is lost, since the call has overwritten it.
    const uint64_t returns_to =
        arch::without_signature(std::exchange(step.caller[arch::return_address], {}).value_or(0));
    step.caller[program_counter] = returns_to;
    if (returns_to != 0) step.result = Step::Result::caller;
    return step;
}

std::optional<Step> leave_signal_frame(const Registers& registers, const StackCopy& stack) {
    if (arch::sigreturn_code == 0 || stack.word_at(registers[program_counter].value_or(0)) != arch::sigreturn_code)
        return std::nullopt;
    Step step{.from_signal = true};
    const uint64_t saved = registers[stack_pointer].value_or(0) + arch::registers_in_signal_frame;
    for (size_t i = 0; i < step.caller.size(); i++) step.caller[i] = stack.word_at(saved + i * sizeof saved);
    if (step.caller[program_counter]) step.result = Step::Result::caller;
    return step;
}

}  // namespace parscope::symbols
