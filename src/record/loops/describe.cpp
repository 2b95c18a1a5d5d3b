#include "record/loops/describe.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "record/loops/strides.hpp"

namespace parscope::loops {
namespace {

// Without optimisation every variable lives in the frame, and each statement loads it anew. Optimised code goes to
// its frame that often only when all its registers are full.
bool is_unoptimised(std::span<const Instruction> instructions) {
    constexpr size_t prologue = 4;
    const size_t all = instructions.size();
    if (std::ranges::none_of(instructions.first(std::min(all, prologue)), &Instruction::opens_frame)) return false;
    size_t in_frame = 0;
    size_t needless_loads = 0;
    size_t as_if_optimised = 0;
    std::set<std::pair<Operand, int64_t>> at_hand;
    for (const Instruction& instruction : instructions) {
        const Memory& memory = instruction.memory;
        as_if_optimised += instruction.looks_optimised ? 1 : 0;
        if (instruction.flow == Flow::call) at_hand.clear();
        if (!memory.is_in_frame) continue;
        in_frame++;
        if (!at_hand.emplace(memory.base, memory.displacement).second && !memory.is_written) needless_loads++;
    }
    return in_frame * 5 >= all && needless_loads * 8 >= in_frame && as_if_optimised * 10 <= all;
}

bool is_plain_load(const Instruction& access) {
    return !access.memory.is_written && access.arithmetic == Arithmetic::none;
}

// Of two that are equally frequent, the greater.
template <class Key>
Key most_frequent(const std::map<Key, int>& counts) {
    std::pair<int, Key> best;
    for (const auto& [value, count] : counts) best = std::max(best, {count, value});
    return best.second;
}

format::Loop count_instructions(const Nest& nest, int number, const Strides& strides) {
    const Cycle& cycle = nest.loops[number];
    format::Loop loop{.address = nest.blocks[cycle.header].instructions.front().address,
                      .is_innermost = cycle.is_innermost,
                      .accesses = static_cast<uint32_t>(strides.accesses.size()),
                      .pattern = strides.pattern,
                      .stride_bytes = strides.bytes};
    for (const Instruction* access : strides.accesses) loop.loads += is_plain_load(*access) ? 1 : 0;
    std::map<std::pair<uint32_t, bool>, int> widths;  // and whether they are scalable
    std::map<uint32_t, int> precisions;
    for (const int block : cycle.blocks) {
        if (nest.blocks[block].loop != number) continue;
        for (const Instruction& instruction : nest.blocks[block].instructions) {
            loop.instructions += instruction.flow != Flow::padding ? 1 : 0;
            loop.calls += instruction.flow == Flow::call ? 1 : 0;
            loop.gathers += instruction.memory.gathered_by != 0 ? 1 : 0;
            loop.instruction_set = std::max(loop.instruction_set, instruction.instruction_set);
            if (instruction.arithmetic == Arithmetic::none) continue;
            loop.arithmetic++;
            loop.vector_arithmetic += instruction.vector_bits != 0 ? 1 : 0;
            loop.fused += instruction.arithmetic == Arithmetic::fused ? 1 : 0;
            loop.divisions += instruction.arithmetic == Arithmetic::division ? 1 : 0;
            loop.square_roots += instruction.arithmetic == Arithmetic::square_root ? 1 : 0;
            widths[{instruction.vector_bits, instruction.instruction_set == schema::InstructionSet::sve}]++;
            precisions[instruction.element_bits]++;
        }
    }
    std::tie(loop.vector_bits, loop.is_scalable) = most_frequent(widths);
    loop.element_bits = most_frequent(precisions);
    return loop;
}

// The branches that leave it, and first those that otherwise begin the next iteration. An endless loop has only a jump.
std::vector<uint64_t> tests_of(const Nest& nest, int number) {
    constexpr size_t max_tests = 8;
    const Cycle& cycle = nest.loops[number];
    std::vector<uint64_t> tests;
    uint64_t jump_back = nest.blocks[cycle.header].instructions.front().address;
    for (const int member : cycle.blocks) {
        const Block& block = nest.blocks[member];
        if (block.loop != number) continue;
        const Instruction& last = block.instructions.back();
        const bool repeats = std::ranges::count(block.successors, cycle.header) != 0;
        const bool leaves = std::ranges::any_of(
            block.successors, [&](int next) { return !std::ranges::binary_search(cycle.blocks, next); });
        if (repeats) jump_back = last.address;
        if (leaves && last.flow == Flow::branch) tests.insert(repeats ? tests.begin() : tests.end(), last.address);
    }
    tests.resize(std::clamp<size_t>(tests.size(), 1, max_tests), jump_back);
    return tests;
}

std::vector<uint64_t> neighbours_of(const Nest& nest, int number) {
    const std::vector<int>& own = nest.loops[number].blocks;
    std::vector<uint64_t> branches;
    for (const int block : {own.back() + 1, own.front() - 1, own.front() - 2, own.front() - 3})
        if (block >= 0 && block < std::ssize(nest.blocks) &&
            nest.blocks[block].instructions.back().flow == Flow::branch)
            branches.push_back(nest.blocks[block].instructions.back().address);
    return branches;
}

}  // namespace

Description describe(std::span<const Instruction> instructions, std::span<const Sampled> sampled) {
    if (instructions.empty()) return {};
    const Nest nest = nest_of(instructions);
    Description description;
    format::DecodedFunction& function = description.function;
    function.is_unoptimised = is_unoptimised(instructions);
    function.instruction_set =
        std::ranges::max_element(instructions, {}, &Instruction::instruction_set)->instruction_set;

    std::map<int, uint32_t> numbers;  // of the loops that are kept
    for (const Sampled& place : sampled)
        for (int loop = nest.block_at(place.address).loop; loop != no_loop; loop = nest.loops[loop].parent)
            numbers[loop] = 0;
    numbers[no_loop] = 0;
    std::set<const Instruction*> loads;
    for (auto& [loop, number] : numbers) {
        if (loop == no_loop) continue;
        const Strides strides = strides_of(nest, loop);
        for (const Instruction* access : strides.accesses)
            if (is_plain_load(*access)) loads.insert(access);
        function.loops.push_back(count_instructions(nest, loop, strides));
        function.loops.back().parent = numbers.at(nest.loops[loop].parent);
        number = function.loops.size();
        description.branches.push_back({tests_of(nest, loop)});
        if (function.loops.back().vector_bits != 0) description.branches.back().neighbours = neighbours_of(nest, loop);
    }
    for (const auto& [location, address] : sampled) {
        const Block& block = nest.block_at(address);
        function.locations.push_back(location);
        function.innermost_loops.push_back(numbers.at(block.loop));
        if (loads.contains(instruction_before(block, address))) function.after_loads.push_back(location);
    }
    for (const Block& block : nest.blocks) {
        int loop = block.loop;
        while (!numbers.contains(loop)) loop = nest.loops[loop].parent;
        for (const Instruction& instruction : block.instructions)
            if (instruction.callee != 0) description.calls.emplace_back(instruction.callee, numbers.at(loop));
    }
    return description;
}

}  // namespace parscope::loops
