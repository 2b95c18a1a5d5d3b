#include "record/loops/strides.hpp"

#include <algorithm>
#include <array>
#include <map>

namespace parscope::loops {
namespace {

using schema::Pattern;

// The variables are the general registers, and then the fixed places in memory to which the loop assigns.
constexpr int max_variables = 64;
constexpr int no_variable = -1;

// Sums and products take the highest of their parts.
enum class Trace : uint8_t { linear, untraced, loaded };

// In the first walk it is what `origin` had as the iteration began, plus `number`. In the second, `number` is its step.
// Either number may have a part that is known only at run time.
struct Value {
    Trace trace = Trace::linear;
    int origin = no_variable;
    uint64_t number = 0;  // modulo 2^64, as addresses are
    bool has_unknown_part = false;
};
using Values = std::array<Value, max_variables>;

class Walker {
public:
    Walker(const Nest& nest, int loop) : nest_(nest), loop_(loop), cycle_(nest.loops[loop]) {
        for (const int block : cycle_.blocks)
            for (const Instruction& instruction : nest.blocks[block].instructions) written_ |= instruction.writes;
        for (const int block : cycle_.blocks)
            for (const Instruction& instruction : nest.blocks[block].instructions)
                if (const Memory& memory = instruction.memory; instruction.assignment.to == in_memory &&
                                                               is_fixed(memory) &&
                                                               places_.size() < max_variables - general_registers)
                    places_.try_emplace({memory.base, memory.displacement}, general_registers + places_.size());
    }

    // Each access's step.
    std::vector<std::pair<const Instruction*, Value>> find_steps() {
        Values values;
        for (int variable = 0; variable < max_variables; variable++)
            values[variable] =
                variable >= general_registers || is_written(variable) ? Value{.origin = variable} : still();
        const Values after = walk(values);
        follows_steps_ = true;
        for (int variable = 0; variable < max_variables; variable++) {
            // One that is a copy of another steps as that does.
            const Value& own = after[variable];
            if (own.trace != Trace::linear || own.origin == no_variable) {
                values[variable] = {own.trace};
                continue;
            }
            const Value& grown = after[own.origin];
            values[variable] = grown.origin == own.origin ? grown : Value{std::max(grown.trace, Trace::untraced)};
            values[variable].origin = no_variable;
        }
        walk(values);
        return std::move(steps_);
    }

private:
    bool is_written(int number) const { return number >= 0 && (written_ >> number & 1) != 0; }
    bool is_fixed(const Memory& memory) const { return memory.index == no_operand && !is_written(memory.base); }
    Value still() const { return {.has_unknown_part = !follows_steps_}; }

    bool is_still(const Value& value) const {
        return value.trace == Trace::linear && value.origin == no_variable &&
               (!follows_steps_ || (value.number == 0 && !value.has_unknown_part));
    }

    static Value sum(const Value& first, const Value& second, int64_t factor) {
        const Trace trace = std::max(first.trace, second.trace);
        if (trace != Trace::linear) return {trace};
        if (second.origin != no_variable && (factor != 1 || first.origin != no_variable)) return {Trace::untraced};
        return {trace, std::max(first.origin, second.origin),
                first.number + second.number * static_cast<uint64_t>(factor),
                first.has_unknown_part || second.has_unknown_part};
    }

    Value product(const Value& first, const Value& second) const {
        const Trace trace = std::max(first.trace, second.trace);
        if (is_still(first) && is_still(second)) return still();
        if (trace == Trace::linear && follows_steps_ && (is_still(first) || is_still(second)))
            return {.has_unknown_part = true};
        return {std::max(trace, Trace::untraced)};
    }

    Value address_of(const Memory& memory, const Values& values) const {
        if (memory.is_gathered) return {Trace::loaded};
        return sum(value_of(memory.base, {}, values), value_of(memory.index, {}, values), memory.scale);
    }

    int variable_of(Operand operand, const Memory& memory) const {
        if (operand != in_memory) return operand;
        const auto place = is_fixed(memory) ? places_.find({memory.base, memory.displacement}) : places_.end();
        return place != places_.end() ? place->second : no_variable;
    }

    Value value_of(Operand operand, const Memory& memory, const Values& values) const {
        if (const int variable = variable_of(operand, memory); variable != no_variable) return values[variable];
        if (operand == no_operand) return {};
        return is_still(address_of(memory, values)) ? still() : Value{Trace::loaded};
    }

    // Of an instruction that is no assignment, it is enough to know that its operands are still, or were loaded.
    Value outcome_of(const Instruction& instruction, const Values& values) const {
        const Memory& memory = instruction.memory;
        const Value operand = value_of(memory.bytes != 0 ? in_memory : no_operand, memory, values);
        Trace trace = operand.trace;
        bool moves =
            !is_still(operand) || instruction.flow == Flow::call || instruction.reads >> general_registers != 0;
        for (int number = 0; number < general_registers; number++) {
            if ((instruction.reads >> number & 1) == 0) continue;
            trace = std::max(trace, values[number].trace);
            moves |= !is_still(values[number]);
        }
        return moves ? Value{std::max(trace, Trace::untraced)} : still();
    }

    // An inner loop runs any number of times, so what it assigns is not followed.
    void perform(const Instruction& instruction, bool is_own, Values& values) {
        const auto& [to, first, second, is_product, factor, constant] = instruction.assignment;
        const Memory& memory = instruction.memory;
        if (follows_steps_ && is_own && memory.bytes != 0)
            if (const Value step = address_of(memory, values); !is_still(step)) steps_.emplace_back(&instruction, step);
        const Value one = value_of(first, memory, values);
        const Value other = value_of(second, memory, values);
        Value result = is_product ? product(one, other) : sum(one, other, factor);
        if (!follows_steps_) result.number += static_cast<uint64_t>(constant);

        const Value unknown = to == no_operand && instruction.writes != 0 ? outcome_of(instruction, values) : Value();
        for (int number = 0; number < general_registers; number++)
            if ((instruction.writes >> number & 1) != 0) values[number] = unknown;
        if (const int variable = variable_of(to, memory); variable != no_variable)
            values[variable] = is_own ? result : Value{Trace::untraced};
    }

    // It takes each block once, by the first way that leads there. Returns the values as an iteration ends.
    Values walk(const Values& at_header) {
        Values at_end = at_header;
        bool has_ended = false;
        std::vector<bool> is_seen(cycle_.blocks.size());
        for (std::vector pending{std::pair(cycle_.header, at_header)}; !pending.empty();) {
            auto [number, values] = pending.back();
            pending.pop_back();
            const Block& block = nest_.blocks[number];
            for (const Instruction& instruction : block.instructions) perform(instruction, block.loop == loop_, values);
            for (const int next : block.successors) {
                const auto member = std::ranges::lower_bound(cycle_.blocks, next);
                if (next == cycle_.header) {
                    if (!has_ended) at_end = values;
                    has_ended = true;
                } else if (member != cycle_.blocks.end() && *member == next &&
                           !is_seen[member - cycle_.blocks.begin()]) {
                    is_seen[member - cycle_.blocks.begin()] = true;
                    pending.emplace_back(next, values);
                }
            }
        }
        return at_end;
    }

    const Nest& nest_;
    int loop_;
    const Cycle& cycle_;
    Registers written_ = 0;
    std::map<std::pair<Operand, int64_t>, int> places_;  // their variables, by base and displacement
    bool follows_steps_ = false;
    std::vector<std::pair<const Instruction*, Value>> steps_;
};

}  // namespace

Strides strides_of(const Nest& nest, int loop) {
    Strides strides;
    std::map<uint64_t, uint64_t> touched;  // bytes, by the step
    for (const auto& [instruction, step] : Walker(nest, loop).find_steps()) {
        strides.accesses.push_back(instruction);
        const Pattern pattern = step.trace == Trace::loaded     ? Pattern::indirect
                                : step.trace == Trace::untraced ? Pattern::untraced
                                : step.has_unknown_part         ? Pattern::strided
                                                                : Pattern::contiguous;
        strides.pattern = std::max(strides.pattern, pattern);
        if (pattern == Pattern::contiguous) touched[std::min(step.number, -step.number)] += instruction->memory.bytes;
    }
    // An unrolled loop fills a long step with several accesses.
    for (const auto& [step, bytes] : touched) {
        if (2 * bytes >= step || strides.pattern == Pattern::indirect) continue;
        strides.pattern = Pattern::strided;
        strides.bytes = step;
    }
    return strides;
}

}  // namespace parscope::loops
