// Finds the caller of generated code that has no unwind table. LLVM writes none for a function that cannot throw, as
// most of Numba's cannot, so the size of its frame is read from its instructions. Other runtimes keep a frame pointer.
#pragma once

#include <cstring>
#include <optional>
#include <string_view>

#include "record/generated/aarch64_frame.hpp"
#include "record/generated/stack_instruction.hpp"
#include "record/runtime/arch/arch.hpp"

namespace parscope::generated {

// V8's built-in functions were generated as it was built. They lie in its file, and have no unwind tables.
inline bool holds_v8(std::string_view path) {
    path.remove_prefix(path.rfind('/') + 1);
    return path == "node" || path == "nodejs" || path.starts_with("libnode.") || path.starts_with("libv8");
}

// The registers that lead to a frame's callers.
struct Position {
    uintptr_t pc;
    uintptr_t sp;
    uintptr_t frame_pointer;
    uintptr_t link = 0;  // the link register, where there is one
};

// `Memory` has `word(address, value)`, which may fail, and `is_code(address)`, which is true of code that has a name.
template <class Memory>
class BareFrame {
public:
    using Caller = std::optional<Position>;

    BareFrame(Position at, bool was_interrupted, Memory& memory)
        : at_(at), was_interrupted_(was_interrupted), memory_(memory) {}

    // Of a function whose first and last address are known.
    Caller caller_of_function(uintptr_t start, uintptr_t end) {
        if (const Caller caller = caller_by_epilogue()) return caller;
        if (arch::has_link_register) return caller_above(Aarch64Code(memory_).by_prologue(start, at_.pc));
        const Shape made = prologue_from(start);
        if (made.has_frame_pointer) return caller_by_frame_pointer();
        if (const Caller caller = leave(made, pushed_arguments())) return caller;
        // A function may make its frame only on the paths that need one.
        for (uintptr_t at = start; made.size == 0 && at < end && at - start < max_searched_code; at++)
            if (const Shape undone = epilogue_from(at).value_or(Shape()); undone.size != 0)
                if (const Caller caller = leave(undone, pushed_arguments())) return caller;
        for (uintptr_t pushed = 8; pushed <= max_arguments; pushed += 8)
            if (const Caller caller = leave(made, pushed)) return caller;
        return std::nullopt;
    }

    // Of one whose bounds are not. A frame pointer that it does not keep would lead past its callers.
    Caller caller_of_unknown(bool keeps_frame_pointer) {
        Caller caller = caller_by_epilogue();
        if (!caller && !arch::has_link_register) caller = leave({}, 0);
        return caller || !keeps_frame_pointer ? caller : caller_by_frame_pointer();
    }

private:
    using Kind = StackInstruction::Kind;

    static constexpr int max_instructions = 12;
    static constexpr uintptr_t max_searched_code = 4096;
    static constexpr uintptr_t max_arguments = 512;
    static constexpr uintptr_t max_frame = 1 << 20;

    // What lies between the stack pointer and the return address.
    struct Shape {
        uintptr_t size = 0;
        uintptr_t below_frame_pointer = 0;  // the bytes below the caller's, if that is saved
        bool saves_frame_pointer = false;
        bool has_frame_pointer = false;
    };

    // Of one that is about to return, as a trampoline is after its call.
    Caller caller_by_epilogue() {
        if (arch::has_link_register) return caller_above(Aarch64Code(memory_).by_epilogue(at_.pc));
        const std::optional<Shape> undone = epilogue_from(at_.pc);
        const Caller caller = undone && (undone->size != 0 || was_interrupted_) ? above(*undone, 0) : std::nullopt;
        return caller && follows_call(caller->pc) ? caller : std::nullopt;
    }

    // A function that has made a call has saved its link register.
    Caller caller_above(const std::optional<Aarch64Frame>& frame) {
        if (!frame || (!frame->return_address && !was_interrupted_)) return std::nullopt;
        const uintptr_t base = frame->is_from_frame_pointer ? at_.frame_pointer : at_.sp;
        Position caller{at_.link, base + frame->top, at_.frame_pointer};
        if ((frame->return_address && !memory_.word(base + *frame->return_address, caller.pc)) ||
            (frame->frame_pointer && !memory_.word(base + *frame->frame_pointer, caller.frame_pointer)))
            return std::nullopt;
        caller.pc = arch::without_signature(caller.pc);
        return follows_call(caller.pc) ? Caller(caller) : std::nullopt;
    }

    Caller caller_by_frame_pointer() {
        if (at_.frame_pointer % 8 != 0 || at_.frame_pointer - at_.sp > max_frame) return std::nullopt;
        return above({8, 0, true}, at_.frame_pointer - at_.sp);
    }

    StackInstruction instruction_at(uintptr_t address) {
        uintptr_t code = 0;
        return memory_.word(address, code) ? decode(code) : StackInstruction();
    }

    bool follows_call(uintptr_t address) {
        uintptr_t word = 0;
        uint8_t code[sizeof word];
        if (!memory_.word(address - sizeof word, word)) return false;
        memcpy(code, &word, sizeof word);
        return arch::target_of_direct_call(code, address) != 0 || arch::is_indirect_call(code, address);
    }

    // As far as it has been run.
    Shape prologue_from(uintptr_t address) {
        Shape shape;
        for (int i = 0; i < max_instructions && address < at_.pc; i++) {
            const StackInstruction next = instruction_at(address);
            if (next.kind == Kind::set_frame_pointer) shape.has_frame_pointer = shape.size == 8;
            if (next.kind != Kind::push && next.kind != Kind::grow && next.kind != Kind::harmless) break;
            shape.size += next.bytes;
            shape.below_frame_pointer = next.is_of_frame_pointer ? 0 : shape.below_frame_pointer + next.bytes;
            shape.saves_frame_pointer |= next.is_of_frame_pointer;
            if (next.kind == Kind::grow) break;
            address += next.size;
        }
        return shape;
    }

    std::optional<Shape> epilogue_from(uintptr_t address) {
        Shape shape;
        for (int i = 0; i < max_instructions; i++) {
            const StackInstruction next = instruction_at(address);
            if (next.kind == Kind::ret) return shape;
            if (next.kind != Kind::pop && next.kind != Kind::shrink && next.kind != Kind::harmless) break;
            if (next.is_of_frame_pointer) shape = {shape.size, shape.size, true};
            shape.size += next.bytes;
            address += next.size;
        }
        return std::nullopt;
    }

    // They are taken off again just after the call.
    uintptr_t pushed_arguments() {
        const StackInstruction next = instruction_at(at_.pc);
        return next.kind == Kind::shrink ? next.bytes : 0;
    }

    Caller above(const Shape& shape, uintptr_t pushed) {
        const uintptr_t sp = at_.sp + pushed;
        Position caller{0, sp + shape.size + 8, at_.frame_pointer};
        if (!memory_.word(sp + shape.size, caller.pc) ||
            (shape.saves_frame_pointer && !memory_.word(sp + shape.below_frame_pointer, caller.frame_pointer)))
            return std::nullopt;
        caller.pc = arch::without_signature(caller.pc);
        return caller;
    }

    // A function that has made a call has a frame.
    Caller leave(const Shape& shape, uintptr_t pushed) {
        const Caller caller = shape.size + pushed != 0 || was_interrupted_ ? above(shape, pushed) : std::nullopt;
        return caller && follows_call(caller->pc) && memory_.is_code(caller->pc - 1) ? caller : std::nullopt;
    }

    Position at_;
    bool was_interrupted_;
    Memory& memory_;
};

}  // namespace parscope::generated
