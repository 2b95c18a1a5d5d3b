#include "record/runtime/unwind/expression.hpp"

namespace parscope::runtime {
namespace {

constexpr int max_steps = 256;

// The DW_OP codes of DWARF 5, section 7.7.1.
// clang-format off
enum class Op : uint8_t {
    deref = 0x06,
    const1u = 0x08, const1s, const2u, const2s, const4u, const4s, const8u, const8s, constu, consts,
    dup, drop, over, pick, swap, rot,
    abs = 0x19, bit_and, div, minus, mod, mul, neg, bit_not, bit_or, plus, plus_uconst, shl, shr, shra, bit_xor,
    bra, eq, ge, gt, le, lt, ne, skip,
    lit0 = 0x30, lit31 = 0x4f,
    breg0 = 0x70, breg31 = 0x8f,
    bregx = 0x92, deref_size = 0x94, nop = 0x96,
};
// clang-format on

std::optional<uintptr_t> combine(Op op, uintptr_t a, uintptr_t b) {
    const auto signed_a = static_cast<intptr_t>(a);
    const auto signed_b = static_cast<intptr_t>(b);
    if ((op == Op::div || op == Op::mod) && b == 0) return std::nullopt;
    switch (op) {
        case Op::bit_and: return a & b;
        case Op::bit_or: return a | b;
        case Op::bit_xor: return a ^ b;
        case Op::plus: return a + b;
        case Op::minus: return a - b;
        case Op::mul: return a * b;
        case Op::div: return signed_b == -1 ? -a : signed_a / signed_b;
        case Op::mod: return a % b;
        case Op::shl: return b < 64 ? a << b : 0;
        case Op::shr: return b < 64 ? a >> b : 0;
        case Op::shra: return signed_a >> (b < 64 ? b : 63);
        case Op::eq: return a == b;
        case Op::ne: return a != b;
        case Op::ge: return signed_a >= signed_b;
        case Op::gt: return signed_a > signed_b;
        case Op::le: return signed_a <= signed_b;
        case Op::lt: return signed_a < signed_b;
        default: return std::nullopt;
    }
}

class Machine {
public:
    Machine(Bytes code, const Registers& registers, Readable& memory)
        : code_(code), whole_{code.at(), code.at() + code.left()}, registers_(registers), memory_(memory) {}

    void push(uintptr_t value) {
        if (depth_ == max_operands) failed_ = true;
        if (!failed_) operands_[depth_++] = value;
    }

    std::optional<uintptr_t> run() {
        for (int steps = 0; code_.left() > 0 && !failed_; steps++) {
            if (steps == max_steps) return std::nullopt;
            perform(static_cast<Op>(code_.byte()));
        }
        const uintptr_t result = pop();
        if (failed_ || code_.failed()) return std::nullopt;
        return result;
    }

private:
    static constexpr uint32_t max_operands = 16;

    uintptr_t peek(uint32_t below) {
        if (below < depth_) return operands_[depth_ - 1 - below];
        failed_ = true;
        return 0;
    }

    uintptr_t pop() {
        const uintptr_t value = peek(0);
        if (!failed_) depth_--;
        return value;
    }

    // Moves the top operand under the `count` below it.
    void sink(uint32_t count) {
        const uintptr_t top = peek(0);
        peek(count);
        if (failed_) return;
        for (uint32_t i = depth_ - 1; i > depth_ - 1 - count; i--) operands_[i] = operands_[i - 1];
        operands_[depth_ - 1 - count] = top;
    }

    void push_register(uint64_t number) {
        const uintptr_t value = number < register_count                  ? registers_.value[number]
                                : number == arch::vector_length_register ? arch::vector_length()
                                                                         : 0;
        if (number >= register_count && value == 0) failed_ = true;
        push(value + code_.signed_number());
    }

    void load(uint32_t size) {
        uintptr_t value = 0;
        if (!memory_.word(pop(), value)) failed_ = true;
        push(size < sizeof value ? value & ((uintptr_t{1} << 8 * size) - 1) : value);
    }

    void jump(bool is_taken) {
        const auto distance = code_.fixed<int16_t>();
        if (!is_taken || code_.failed()) return;
        if (code_.at() + distance == whole_.high) {
            code_.take(code_.left());
        } else {
            code_ = Bytes(code_.at() + distance, whole_);
        }
    }

    void perform(Op op) {
        const auto code = static_cast<uint8_t>(op);
        if (op >= Op::lit0 && op <= Op::lit31) return push(code - static_cast<uint8_t>(Op::lit0));
        if (op >= Op::breg0 && op <= Op::breg31) return push_register(code - static_cast<uint8_t>(Op::breg0));
        switch (op) {
            case Op::bregx: return push_register(code_.unsigned_number());
            case Op::deref: return load(sizeof(uintptr_t));
            case Op::deref_size: return load(code_.byte());
            case Op::const1u: return push(code_.fixed<uint8_t>());
            case Op::const1s: return push(code_.fixed<int8_t>());
            case Op::const2u: return push(code_.fixed<uint16_t>());
            case Op::const2s: return push(code_.fixed<int16_t>());
            case Op::const4u: return push(code_.fixed<uint32_t>());
            case Op::const4s: return push(code_.fixed<int32_t>());
            case Op::const8u:
            case Op::const8s: return push(code_.fixed<uint64_t>());
            case Op::constu: return push(code_.unsigned_number());
            case Op::consts: return push(code_.signed_number());
            case Op::dup: return push(peek(0));
            case Op::drop: pop(); return;
            case Op::over: return push(peek(1));
            case Op::pick: return push(peek(code_.byte()));
            case Op::swap: return sink(1);
            case Op::rot: return sink(2);
            case Op::abs: return push(static_cast<intptr_t>(peek(0)) < 0 ? -pop() : pop());
            case Op::neg: return push(-pop());
            case Op::bit_not: return push(~pop());
            case Op::plus_uconst: return push(pop() + code_.unsigned_number());
            case Op::bra: return jump(pop() != 0);
            case Op::skip: return jump(true);
            case Op::nop: return;
            default: break;
        }
        const uintptr_t second = pop();
        const std::optional<uintptr_t> result = combine(op, pop(), second);
        if (!result) failed_ = true;
        push(result.value_or(0));
    }

    Bytes code_;
    Range whole_;
    const Registers& registers_;
    Readable& memory_;
    uintptr_t operands_[max_operands] = {};
    uint32_t depth_ = 0;
    bool failed_ = false;
};

}  // namespace

std::optional<uintptr_t> evaluate(Bytes expression, const Registers& registers, Readable& memory,
                                  std::optional<uintptr_t> first_operand) {
    Machine machine(expression, registers, memory);
    if (first_operand) machine.push(*first_operand);
    return machine.run();
}

}  // namespace parscope::runtime
