#include "record/runtime/unwind/step.hpp"

#include <elf.h>
#include <sys/auxv.h>

#include "record/channel/layout.hpp"
#include "record/generated/bare_frame.hpp"
#include "record/runtime/unwind/expression.hpp"
#include "record/runtime/unwind/registered.hpp"
#include "record/runtime/unwind/rule_cache.hpp"

namespace parscope::runtime {
namespace {

using Kind = Rule::Kind;

// A signal may come at any instruction, so the row for that frame is cached for a whole block where it can be.
constexpr uintptr_t block_size = 64;
constexpr CodeAddress block_mark = uint64_t{1} << 63;

constinit RuleCache cache;
constinit uintptr_t coroutine_return = 0;
constinit Range loader_entry;  // which calls the libraries' constructors

// Until then, a return address in no module is taken for a wrong one, unless the code there returns at once.
constinit std::atomic<bool> has_run_unregistered_code{false};

bool shorten(const Row& row, ShortRow& brief) {
    const Rules& rules = row.rules;
    const Rule returns = rules.of[return_address];
    brief = {rules.cfa.offset, returns.offset, rules.cfa.source, returns.kind == Kind::undefined};
    if (brief.is_outermost) return true;
    if (row.is_signal_frame || rules.cfa.kind != Kind::in_register || rules.of[stack_pointer].kind != Kind::unchanged)
        return false;
    for (size_t i = 0; i < std::size(preserved_registers); i++) {
        const Rule rule = rules.of[preserved_registers[i]];
        const int64_t distance = int64_t{rule.offset} - brief.saved_offset;
        const bool is_near = rule.kind == Kind::at_offset && distance % 8 == 0 && distance > -1024 && distance < 1024;
        if (!is_near && rule.kind != Kind::unchanged) return false;
        brief.saved[i] = is_near ? static_cast<int8_t>(distance / 8) : ShortRow::not_saved;
    }
    return true;
}

// Each frame lies above the last, so that no walk goes round. A leaf may have no frame.
[[gnu::always_inline]] inline Step arrive(Registers& registers, uintptr_t sp, bool return_was_saved) {
    const bool was_leaf = registers.was_interrupted;
    if (sp < registers.sp() + (was_leaf ? 0 : 1) || (!return_was_saved && !(has_link_register && was_leaf)))
        return Step::lost;
    registers.value[stack_pointer] = sp;
    registers.pc = without_signature(registers.value[return_address]);
    registers.was_interrupted = false;
    return Step::taken;
}

[[gnu::always_inline]] inline Step follow(const ShortRow& row, Registers& registers, Readable& memory) {
    if (row.is_outermost) return Step::outermost;
    const uintptr_t cfa = registers.value[row.cfa_register % register_count] + row.cfa_offset;
    const uintptr_t saved = cfa + row.saved_offset;
#pragma GCC unroll 12
    for (size_t i = 0; i < std::size(preserved_registers); i++) {
        if (row.saved[i] == ShortRow::not_saved) continue;
        if (!memory.word(saved + intptr_t{8} * row.saved[i], registers.value[preserved_registers[i]]))
            return Step::lost;
    }
    return arrive(registers, cfa, row.saved[0] != ShortRow::not_saved);
}

std::optional<uintptr_t> apply(Rule rule, std::optional<uintptr_t> cfa, const FrameTable& table,
                               const Registers& registers, Readable& memory) {
    std::optional<uintptr_t> result;
    if (rule.kind == Kind::in_register) return registers.value[rule.source] + rule.offset;
    if (rule.kind == Kind::at_expression || rule.kind == Kind::is_expression)
        result = evaluate(expression_of(table, rule), registers, memory, cfa);
    if (cfa && (rule.kind == Kind::at_offset || rule.kind == Kind::is_offset)) result = *cfa + rule.offset;
    if (result && (rule.kind == Kind::at_offset || rule.kind == Kind::at_expression) && !memory.word(*result, *result))
        return std::nullopt;
    return result;
}

[[gnu::noinline]] Step follow(const Row& row, const FrameTable& table, Registers& registers, Readable& memory) {
    const Registers callee = registers;
    const std::optional<uintptr_t> cfa = apply(row.rules.cfa, std::nullopt, table, callee, memory);
    if (!cfa) return Step::lost;
    registers.value[stack_pointer] = *cfa;
    for (uint32_t i = 0; i < register_count; i++) {
        const Rule rule = row.rules.of[i];
        if (rule.kind == Kind::unchanged) continue;
        // In an epilogue, a register's rule may outlive the frame pointer that it rests on.
        const std::optional<uintptr_t> value = apply(rule, cfa, table, callee, memory);
        if (value) registers.value[i] = *value;
        if (!value && i == return_address) return Step::lost;
    }
    if (row.is_signal_frame) {  // which may be on another stack
        registers.pc = registers.value[return_address];
        registers.was_interrupted = true;
        return Step::taken;
    }
    const uintptr_t sp = registers.sp();
    registers.value[stack_pointer] = callee.sp();
    return arrive(registers, sp, row.rules.of[return_address].kind != Kind::unchanged);
}

// Where the kernel's code for this has no table, or one that leaves out most registers.
bool returns_from_signal(const Registers& registers, Readable& memory) {
    uintptr_t code = 0;
    return arch::sigreturn_code != 0 && memory.word(registers.pc, code) && code == arch::sigreturn_code;
}

Step leave_signal_frame(Registers& registers, Readable& memory) {
    const uintptr_t saved = registers.sp() + arch::registers_in_signal_frame;
    for (uint32_t i = 0; i < register_count; i++)
        if (!memory.word(saved + 8 * i, registers.value[i])) return Step::lost;
    registers.was_interrupted = true;
    return memory.word(saved + 8 * register_count, registers.pc) ? Step::taken : Step::lost;
}

struct OwnMemory {
    Readable& memory;

    bool word(uintptr_t address, uintptr_t& value) const { return memory.word(address, value); }
    static bool is_code(uintptr_t address) { return placement_of_code(address).module != 0; }
};

[[gnu::noinline]] Step step_without_table(Registers& registers, const Placement& placement, Readable& memory) {
    const bool is_registered = placement.module == channel::registered_module;
    const bool is_in_file = placement.mapped.high != 0 && !is_registered;
    const Module* module = module_by_id(placement.module);
    if (is_in_file && (module == nullptr || !generated::holds_v8(module->path))) return Step::lost;
    uintptr_t code = 0;
    if (!memory.word(registers.pc & -sizeof code, code)) return Step::lost;
    if (is_in_file || (registers.was_interrupted && !is_registered)) has_run_unregistered_code = true;
    OwnMemory own{memory};
    generated::BareFrame frame(
        {registers.pc, registers.sp(), registers.value[frame_pointer], registers.value[return_address]},
        registers.was_interrupted, own);
    const Range function = is_registered ? registered_function_at(placement, registers.instruction()) : Range();
    const std::optional<generated::Position> caller =
        function.high != 0 ? frame.caller_of_function(function.low, function.high)
                           : frame.caller_of_unknown(is_registered || has_run_unregistered_code);
    if (!caller) return Step::lost;
    registers.value[return_address] = caller->pc;
    registers.value[frame_pointer] = caller->frame_pointer;
    return arrive(registers, caller->sp, true);
}

[[gnu::noinline]] Step step_by_table(Registers& registers, const Placement& placement, Readable& memory) {
    const uintptr_t instruction = registers.instruction();
    Row row;
    const bool has_row = find_row(placement.table, instruction, row);
    if ((!has_row || row.is_signal_frame) && returns_from_signal(registers, memory))
        return leave_signal_frame(registers, memory);
    if (!has_row)
        return loader_entry.holds(instruction) ? Step::outermost : step_without_table(registers, placement, memory);
    ShortRow brief;
    if (!shorten(row, brief)) return follow(row, placement.table, registers, memory);
    const uintptr_t block = instruction & -block_size;
    const bool covers_block = registers.was_interrupted && row.code.low <= block && block + block_size <= row.code.high;
    if (placement.module != 0)
        cache.add(covers_block ? placement.locate(block) | block_mark : placement.locate(instruction), brief);
    return follow(brief, registers, memory);
}

}  // namespace

Step step(Registers& registers, const Placement& placement, Readable& memory) {
    if (registers.pc == coroutine_return) return Step::outermost;
    const CodeAddress address = placement.locate(registers.instruction());
    ShortRow row;
    const bool is_cached = placement.module != 0 &&
                           ((registers.was_interrupted && cache.find((address & -block_size) | block_mark, row)) ||
                            cache.find(address, row));
    return is_cached ? follow(row, registers, memory) : step_by_table(registers, placement, memory);
}

void find_outermost_code() {
    // A coroutine returns to the first instruction of a function of libc's, as if the one before that had called it.
    alignas(16) static constinit uintptr_t stack[16];
    static constinit ucontext_t context{};
    context.uc_stack = {.ss_sp = stack, .ss_size = sizeof stack};
    makecontext(&context, find_outermost_code, 0);
    const Registers entry = registers_in(context.uc_mcontext);
    coroutine_return = has_link_register ? entry.value[return_address] : *reinterpret_cast<uintptr_t*>(entry.sp());

    constexpr uintptr_t entry_size = 128;
    if (const uintptr_t loader = getauxval(AT_BASE)) {
        loader_entry.low = loader + reinterpret_cast<const Elf64_Ehdr*>(loader)->e_entry;
        loader_entry.high = loader_entry.low + entry_size;
    }
}

}  // namespace parscope::runtime
