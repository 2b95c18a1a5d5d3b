#include "record/runtime/seccomp_filter.hpp"

#include <linux/seccomp.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>

#include "record/runtime/arch/arch.hpp"

namespace parscope::runtime {
namespace {

// Empty if it depends on the call's arguments.
using Value = std::optional<uint32_t>;

struct Machine {
    size_t next = 0;
    Value accumulator = 0;
    Value index = 0;
};

Value calculate(int operation, Value left, Value right) {
    if (!left || !right) return std::nullopt;
    switch (operation) {
        case BPF_ADD: return *left + *right;
        case BPF_SUB: return *left - *right;
        case BPF_AND: return *left & *right;
        case BPF_OR: return *left | *right;
        case BPF_XOR: return *left ^ *right;
        case BPF_LSH: return *left << (*right & 31);
        case BPF_RSH: return *left >> (*right & 31);
        default: return std::nullopt;
    }
}

bool holds(int comparison, uint32_t left, uint32_t right) {
    switch (comparison) {
        case BPF_JEQ: return left == right;
        case BPF_JGT: return left > right;
        case BPF_JGE: return left >= right;
        default: return (left & right) != 0;
    }
}

// The scratch memory is not followed.
Value load(const sock_filter& step, long call) {
    if (BPF_MODE(step.code) == BPF_IMM) return step.k;
    if (BPF_MODE(step.code) != BPF_ABS) return std::nullopt;
    if (step.k == offsetof(seccomp_data, nr)) return call;
    return step.k == offsetof(seccomp_data, arch) ? Value(arch::audit_architecture) : std::nullopt;
}

void add_outcome(Outcomes& outcomes, Value result) {
    const uint32_t action = result.value_or(SECCOMP_RET_KILL_PROCESS) & SECCOMP_RET_ACTION_FULL;
    if (action == SECCOMP_RET_ALLOW || action == SECCOMP_RET_LOG) {
        outcomes.may_succeed = true;
    } else if (action != SECCOMP_RET_ERRNO || (*result & SECCOMP_RET_DATA) == 0) {
        outcomes.may_harm = true;
    }
}

}  // namespace

// Where a jump depends on an argument, both ways are taken. A filter that is too intricate for that counts as harmful.
Outcomes outcomes_of(std::span<const sock_filter> filter, long call) {
    constexpr int max_steps = 20'000;
    Outcomes outcomes;
    Machine ways[32];
    size_t open_ways = 1;
    for (int steps = 0; open_ways != 0 && !outcomes.may_harm; steps++) {
        Machine& machine = ways[open_ways - 1];
        if (machine.next >= filter.size() || open_ways == std::size(ways) || steps == max_steps)
            return {.may_harm = true};
        const sock_filter& step = filter[machine.next++];
        const Value operand = BPF_SRC(step.code) == BPF_X ? machine.index : step.k;
        switch (BPF_CLASS(step.code)) {
            case BPF_LD: machine.accumulator = load(step, call); break;
            case BPF_LDX: machine.index = load(step, call); break;
            case BPF_ALU: machine.accumulator = calculate(BPF_OP(step.code), machine.accumulator, operand); break;
            case BPF_MISC:
                machine.accumulator = machine.index =
                    BPF_MISCOP(step.code) == BPF_TAX ? machine.accumulator : machine.index;
                break;
            case BPF_JMP:
                if (BPF_OP(step.code) == BPF_JA) {
                    machine.next += step.k;
                } else if (machine.accumulator && operand) {
                    machine.next += holds(BPF_OP(step.code), *machine.accumulator, *operand) ? step.jt : step.jf;
                } else {
                    // The longer jump is followed first: it is usually the one to a verdict.
                    ways[open_ways] = machine;
                    ways[open_ways++].next += std::max(step.jt, step.jf);
                    machine.next += std::min(step.jt, step.jf);
                }
                break;
            case BPF_RET:
                add_outcome(outcomes, BPF_RVAL(step.code) == BPF_A ? machine.accumulator : step.k);
                open_ways--;
                break;
            default: break;
        }
    }
    return outcomes;
}

}  // namespace parscope::runtime
