#include "record/loops/nest.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

namespace parscope::loops {
namespace {

bool goes_on(Flow flow) { return flow != Flow::jump && flow != Flow::stop; }

std::vector<Block> split_into_blocks(std::span<const Instruction> instructions) {
    const auto place_of = [&](uint64_t address) -> size_t {
        const auto found = std::ranges::lower_bound(instructions, address, {}, &Instruction::address);
        return found != instructions.end() && found->address == address ? found - instructions.begin()
                                                                        : instructions.size();
    };
    std::vector<bool> begins(instructions.size() + 1);
    for (size_t i = 0; i < instructions.size(); i++) {
        for (const uint64_t target : instructions[i].targets) begins[place_of(target)] = true;
        if (!goes_on(instructions[i].flow) || instructions[i].flow == Flow::branch) begins[i + 1] = true;
    }
    begins.back() = true;
    std::vector<Block> blocks;
    std::vector<int> numbers(begins.size(), -1);
    for (size_t first = 0, end = 1; end < begins.size(); end++) {
        if (!begins[end]) continue;
        numbers[first] = static_cast<int>(blocks.size());
        blocks.push_back({instructions.subspan(first, end - first)});
        first = end;
    }
    for (size_t i = 0; i < blocks.size(); i++) {
        const Instruction& last = blocks[i].instructions.back();
        std::vector<int>& successors = blocks[i].successors;
        if (goes_on(last.flow) && i + 1 < blocks.size()) successors.push_back(static_cast<int>(i + 1));
        for (const uint64_t target : last.targets)
            if (const int number = numbers[place_of(target)]; number >= 0) successors.push_back(number);
    }
    return blocks;
}

// Padding and the handlers of exceptions are reached by no jump. They must not count as ways into the code that is.
void link_reachable(std::vector<Block>& blocks) {
    std::vector<int> roots(blocks.size(), -1);
    for (int root = 0; root < std::ssize(blocks); root++) {
        if (roots[root] >= 0) continue;
        roots[root] = root;
        for (std::vector<int> pending{root}; !pending.empty();) {
            const int from = pending.back();
            pending.pop_back();
            std::erase_if(blocks[from].successors, [&](int to) { return roots[to] >= 0 && roots[to] != root; });
            for (const int to : blocks[from].successors) {
                blocks[to].predecessors.push_back(from);
                if (std::exchange(roots[to], root) < 0) pending.push_back(to);
            }
        }
    }
}

class LoopFinder {
public:
    explicit LoopFinder(Nest& nest) : nest_(nest), blocks_(nest.blocks), marks_(nest.blocks.size()) {}

    void find_among(const std::vector<int>& members, int parent, int depth) {
        constexpr int max_depth = 24;
        if (depth > max_depth) return;
        for (const std::vector<int>& cycle : cycles_among(members)) {
            const std::vector<int> entries = entries_of(cycle);
            if (entries.size() > 1 && cut_false_returns(entries, cycle)) {
                find_among(cycle, parent, depth + 1);
                continue;
            }
            const int header = entries.empty() ? cycle.front() : entries.front();
            const int loop = add(parent, header, cycle);
            if (cycle.size() == 1) continue;
            // A compiler may let an outer loop jump straight to its inner one.
            if (leads_to(header, header)) add(loop, header, {header});
            std::vector<int> rest = cycle;
            std::erase(rest, header);
            find_among(rest, loop, depth + 1);
        }
    }

private:
    bool leads_to(int from, int to) const { return std::ranges::count(blocks_[from].successors, to) != 0; }

    int add(int parent, int header, const std::vector<int>& members) {
        const auto loop = static_cast<int>(nest_.loops.size());
        nest_.loops.push_back({parent, header, members});
        if (parent != no_loop) nest_.loops[parent].is_innermost = false;
        for (const int member : members) blocks_[member].loop = loop;
        return loop;
    }

    // Kosaraju's search for strongly connected components.
    std::vector<std::vector<int>> cycles_among(const std::vector<int>& members) {
        enum { outside, unseen, ordered };
        for (const int member : members) marks_[member] = unseen;
        std::vector<int> order;
        std::vector<std::pair<int, size_t>> path;
        const auto enter = [&](int block) {
            if (marks_[block] != unseen) return;
            marks_[block] = ordered;
            path.emplace_back(block, 0);
        };
        for (const int member : members) {
            for (enter(member); !path.empty();) {
                auto& [block, next] = path.back();
                if (next < blocks_[block].successors.size()) {
                    enter(blocks_[block].successors[next++]);
                } else {
                    order.push_back(block);
                    path.pop_back();
                }
            }
        }
        std::vector<std::vector<int>> cycles;
        for (auto root = order.rbegin(); root != order.rend(); ++root) {
            if (std::exchange(marks_[*root], outside) != ordered) continue;
            std::vector<int> cycle{*root};
            for (size_t i = 0; i < cycle.size(); i++)
                for (const int from : blocks_[cycle[i]].predecessors)
                    if (std::exchange(marks_[from], outside) == ordered) cycle.push_back(from);
            std::ranges::sort(cycle);
            if (cycle.size() > 1 || leads_to(*root, *root)) cycles.push_back(std::move(cycle));
        }
        return cycles;
    }

    // Whether `to` may only seem to follow `from`, which ends in a call that never returns, such as one of `abort`.
    bool may_be_false(int from, int to) const {
        const std::span<const Instruction> code = blocks_[from].instructions;
        const auto last =
            std::find_if(code.rbegin(), code.rend(), [](const Instruction& one) { return one.flow != Flow::padding; });
        return to == from + 1 && last != code.rend() && last->flow == Flow::call;
    }

    // Those that are certain come first.
    std::vector<int> entries_of(const std::vector<int>& cycle) const {
        std::vector<int> certain;
        std::vector<int> doubtful;
        for (const int block : cycle) {
            bool is_entry = block == 0;
            bool is_certain = is_entry;
            for (const int from : blocks_[block].predecessors) {
                if (std::ranges::binary_search(cycle, from)) continue;
                is_entry = true;
                is_certain |= !may_be_false(from, block);
            }
            if (is_entry) (is_certain ? certain : doubtful).push_back(block);
        }
        certain.insert(certain.end(), doubtful.begin(), doubtful.end());
        return certain;
    }

    // Loops with several entries are rare, and most that seem to have them are closed by such a call.
    bool cut_false_returns(const std::vector<int>& entries, const std::vector<int>& cycle) {
        bool has_cut = false;
        for (const int entry : entries) {
            if (!std::ranges::binary_search(cycle, entry - 1) || !may_be_false(entry - 1, entry)) continue;
            has_cut |= std::erase(blocks_[entry - 1].successors, entry) != 0;
            std::erase(blocks_[entry].predecessors, entry - 1);
        }
        return has_cut;
    }

    Nest& nest_;
    std::vector<Block>& blocks_;
    std::vector<int> marks_;
};

}  // namespace

const Block& Nest::block_at(uint64_t address) const {
    const auto start_of = [](const Block& block) { return block.instructions.front().address; };
    const auto after = std::ranges::upper_bound(blocks, address, {}, start_of);
    return after == blocks.begin() ? *after : after[-1];
}

Nest nest_of(std::span<const Instruction> instructions) {
    Nest nest{split_into_blocks(instructions)};
    link_reachable(nest.blocks);
    std::vector<int> all(nest.blocks.size());
    std::iota(all.begin(), all.end(), 0);
    LoopFinder(nest).find_among(all, no_loop, 0);
    return nest;
}

const Instruction* instruction_before(const Block& block, uint64_t address) {
    const auto found = std::ranges::lower_bound(block.instructions, address, {}, &Instruction::address);
    const bool is_there = found != block.instructions.end() && found->address == address;
    return is_there && found != block.instructions.begin() ? &found[-1] : nullptr;
}

}  // namespace parscope::loops
