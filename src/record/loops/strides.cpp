#include "record/loops/strides.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <optional>
#include <set>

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

// One of the things that an instruction assigns.
struct Effect {
    Assignment assignment;
    Memory memory;
};

// Its assignment, the same for the second half of a pair, and the advance of its base register.
std::array<Effect, 3> effects_of(const Instruction& instruction) {
    const Memory& memory = instruction.memory;
    std::array<Effect, 3> effects{Effect{instruction.assignment, memory}};
    if (memory.paired != no_operand) {
        effects[1] = {memory.is_written ? Assignment{in_memory, memory.paired} : Assignment{memory.paired, in_memory},
                      memory};
        effects[1].memory.displacement += memory.bytes / 2;
    }
    if (memory.advance != 0 || memory.advance_by != no_operand)
        effects[2].assignment = {
            .to = memory.base, .first = memory.base, .second = memory.advance_by, .constant = memory.advance};
    return effects;
}

// Finds the registers that were given a constant, such as a step that is too long for an instruction's own field, or
// the length of SVE's vectors. It gives up where a register has two sources, or a distant one.
class ConstantFinder {
public:
    explicit ConstantFinder(const Nest& nest) : nest_(nest) {}

    // What a register has after so many of a block's instructions.
    std::optional<uint64_t> find(Operand operand, int block, size_t count) {
        if (operand < 0) return operand == no_operand ? std::optional<uint64_t>(0) : std::nullopt;
        const auto writes = [&](const Instruction& one) { return (one.writes >> operand & 1) != 0; };
        std::optional<std::pair<int, size_t>> source;
        std::set<int> seen;
        for (std::vector pending{std::pair(block, count)}; !pending.empty();) {
            const auto [number, end] = pending.back();
            pending.pop_back();
            if (blocks_left_-- <= 0) return std::nullopt;
            const Block& here = nest_.blocks[number];
            const std::span<const Instruction> code = here.instructions.first(end);
            if (const auto last = std::find_if(code.rbegin(), code.rend(), writes); last != code.rend()) {
                if (source) return std::nullopt;
                source = {number, code.rend() - last - 1};
                continue;
            }
            if (number == 0 || here.predecessors.empty()) return std::nullopt;
            for (const int from : here.predecessors)
                if (seen.insert(from).second) pending.emplace_back(from, nest_.blocks[from].instructions.size());
        }
        if (!source) return std::nullopt;
        const Assignment& given = nest_.blocks[source->first].instructions[source->second].assignment;
        if (given.to != operand || given.multiplier != no_operand) return std::nullopt;
        const std::optional<uint64_t> first = find(given.first, source->first, source->second);
        const std::optional<uint64_t> second = find(given.second, source->first, source->second);
        return first && second ? std::optional(*first + *second * given.factor + given.constant) : std::nullopt;
    }

private:
    const Nest& nest_;
    int blocks_left_ = 100;
};

class Walker {
public:
    Walker(const Nest& nest, int loop) : nest_(nest), loop_(loop), cycle_(nest.loops[loop]) {
        for (const int block : cycle_.blocks)
            for (const Instruction& instruction : nest.blocks[block].instructions) note_registers(instruction);
        for (const int block : cycle_.blocks)
            for (const Instruction& instruction : nest.blocks[block].instructions)
                for (const Effect& effect : effects_of(instruction)) note_operands(effect);
    }

    // Each access's step.
    std::vector<std::pair<const Instruction*, Value>> find_steps() {
        Values values;
        for (int variable = 0; variable < max_variables; variable++)
            values[variable] =
                variable >= general_registers || is_written(variable) ? Value{.origin = variable} : still();
        for (const auto& [operand, number] : constants_)
            if (number) values[operand] = {.number = *number};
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
    void note_registers(const Instruction& instruction) {
        written_ |= instruction.writes;
        if (instruction.memory.bytes != 0 || (instruction.reads & loaded_) != 0)
            loaded_ |= instruction.writes >> general_registers << general_registers;
    }

    void note_operands(const Effect& effect) {
        const auto& [assignment, memory] = effect;
        if (assignment.to == no_operand) return;
        if (assignment.to == in_memory && is_fixed(memory) && places_.size() < max_variables - general_registers)
            places_.try_emplace({memory.base, memory.displacement}, general_registers + places_.size());
        for (const Operand operand : {assignment.first, assignment.second, assignment.multiplier})
            if (operand >= 0 && !is_written(operand) && !constants_.contains(operand))
                constants_[operand] = ConstantFinder(nest_).find(operand, cycle_.header, 0);
    }

    bool is_written(int number) const { return number >= 0 && (written_ >> number & 1) != 0; }
    bool is_fixed(const Memory& memory) const { return memory.index == no_operand && !is_written(memory.base); }
    Value still() const { return {.has_unknown_part = !follows_steps_}; }

    bool is_still(const Value& value) const {
        return value.trace == Trace::linear && value.origin == no_variable &&
               (!follows_steps_ || (value.number == 0 && !value.has_unknown_part));
    }

    static Value sum(const Value& first, const Value& second, uint64_t factor) {
        const Trace trace = std::max(first.trace, second.trace);
        if (trace != Trace::linear) return {trace};
        if (second.origin != no_variable && (factor != 1 || first.origin != no_variable)) return {Trace::untraced};
        return {trace, std::max(first.origin, second.origin), first.number + second.number * factor,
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
        if (memory.gathered_by != 0) return {(memory.gathered_by & loaded_) != 0 ? Trace::loaded : Trace::untraced};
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

    Value result_of(const Effect& effect, const Values& values) const {
        const auto& [to, first, second, multiplier, factor, constant] = effect.assignment;
        const auto value = [&](Operand operand) { return value_of(operand, effect.memory, values); };
        const auto constant_in = [&](Operand operand) {
            const auto found = constants_.find(operand);
            return found != constants_.end() ? found->second : std::nullopt;
        };
        const std::optional<uint64_t> one = multiplier == no_operand ? 1 : constant_in(multiplier);
        const std::optional<uint64_t> other = one ? std::nullopt : constant_in(second);
        Value result = one     ? sum(value(first), value(second), *one * factor)
                       : other ? sum(value(first), value(multiplier), *other * factor)
                               : sum(value(first), product(value(multiplier), value(second)), factor);
        if (!follows_steps_) result.number += static_cast<uint64_t>(constant);
        return result;
    }

    // An inner loop runs any number of times, so what it assigns is not followed.
    void perform(const Instruction& instruction, bool is_own, Values& values) {
        if (follows_steps_ && is_own && instruction.memory.bytes != 0)
            if (const Value step = address_of(instruction.memory, values); !is_still(step))
                steps_.emplace_back(&instruction, step);
        const std::array<Effect, 3> effects = effects_of(instruction);
        std::array<Value, 3> results;
        for (size_t i = 0; i < effects.size(); i++)
            if (effects[i].assignment.to != no_operand)
                results[i] = is_own ? result_of(effects[i], values) : Value{Trace::untraced};

        const bool is_opaque = instruction.assignment.to == no_operand && instruction.writes != 0;
        const Value unknown = is_opaque ? outcome_of(instruction, values) : Value();
        for (int number = 0; number < general_registers; number++)
            if ((instruction.writes >> number & 1) != 0) values[number] = unknown;
        for (size_t i = 0; i < effects.size(); i++)
            if (const int variable = variable_of(effects[i].assignment.to, effects[i].memory); variable != no_variable)
                values[variable] = results[i];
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
    Registers loaded_ = 0;                                  // the vectors that the loop loads, or makes from those
    std::map<Operand, std::optional<uint64_t>> constants_;  // what it adds or multiplies by, and does not write
    std::map<std::pair<Operand, int64_t>, int> places_;     // their variables, by base and displacement
    bool follows_steps_ = false;
    std::vector<std::pair<const Instruction*, Value>> steps_;
};

}  // namespace

Strides strides_of(const Nest& nest, int loop) {
    Strides strides;
    std::map<uint64_t, uint64_t> touched;  // bytes, by the step
    for (const auto& [instruction, step] : Walker(nest, loop).find_steps()) {
        strides.accesses.push_back(instruction);
        // A step that SVE's code has only at run time is most often the length of its vectors.
        const bool is_open = instruction->memory.has_unknown_size ||
                             (step.has_unknown_part && instruction->instruction_set == schema::InstructionSet::sve);
        const Pattern pattern = step.trace == Trace::loaded                ? Pattern::indirect
                                : step.trace == Trace::untraced || is_open ? Pattern::untraced
                                : step.has_unknown_part                    ? Pattern::strided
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
