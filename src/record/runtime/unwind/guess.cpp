#include "record/runtime/unwind/guess.hpp"

#include <iterator>
#include <utility>

namespace parscope::runtime {
namespace {

constexpr uintptr_t search_size = 320;         // the saved registers and a few locals
constexpr uintptr_t max_frame_size = 1 << 18;  // of a function that realigns its stack for a buffer
constexpr uint32_t max_guesses = 3;            // of each search

struct Call {
    bool is_call = false;
    uintptr_t target = 0;  // 0 if it is through a pointer
};

Call call_before(uintptr_t address, const Placement& placement) {
    uint8_t code[8];
    if (!copy_if_readable(code, address - sizeof code, sizeof code)) return {};
    const uintptr_t target = arch::target_of_direct_call(code, address);
    return target != 0 && placement.mapped.holds(target) ? Call{true, target}
                                                         : Call{arch::is_indirect_call(code, address)};
}

bool only_jumps(uintptr_t function) {
    uint8_t code[8];
    return copy_if_readable(code, function, sizeof code) && arch::is_jump(code);
}

bool follows_call(uintptr_t address) {
    const Placement placement = quick_placement_of(address);
    return placement.module != 0 && call_before(address, placement).is_call;
}

}  // namespace

// A function that has moved its stack pointer by an unknown amount keeps the old one in a register. That comes second,
// since a register may as well point into an outer frame, from which a whole stack would lack the frames between.
Guesses::Guesses(const Registers& interrupted, Readable& memory)
    : interrupted_(interrupted),
      memory_(memory),
      placement_(placement_of(interrupted.pc)),
      function_(between_entries(placement_.table, interrupted.pc)) {
    const uintptr_t sp = interrupted.sp();
    uintptr_t kept = 0;
    const auto consider = [&](uintptr_t value) {
        const bool is_above = value > sp + search_size && value - sp < max_frame_size && value % 8 == 0;
        if (is_above && (kept == 0 || value < kept)) kept = value;
    };
    // It is mostly a preserved one. The others may point into the buffer.
    for (const uint8_t number : preserved_registers) consider(interrupted.value[number]);
    if (kept == 0)
        for (const uintptr_t value : interrupted.value) consider(value);
    starts_[0] = sp;
    starts_[1] = kept;
}

bool Guesses::start_next_search() {
    if (searches_ == std::size(starts_) || starts_[searches_] == 0) return false;
    search_.low = starts_[searches_++];
    search_.high = search_.low + search_size;
    guesses_ = 0;
    return true;
}

bool Guesses::may_return_to(uintptr_t address) const {
    const Placement placement = quick_placement_of(address);
    if (placement.module == 0) return false;
    const Call call = call_before(address, placement);
    if (!call.is_call || call.target == 0) return call.is_call;
    return (placement.module == placement_.module && function_.holds(call.target)) || only_jumps(call.target);
}

bool Guesses::next(Registers& caller) {
    caller = interrupted_;
    caller.was_interrupted = false;
    if (!std::exchange(has_tried_link_register_, true)) {
        caller.pc = without_signature(interrupted_.value[return_address]);
        if (may_return_to(caller.pc)) return true;
    }
    while ((search_.low < search_.high && guesses_ < max_guesses) || start_next_search()) {
        if (!memory_.word(search_.low, caller.pc)) return false;
        caller.pc = without_signature(caller.pc);
        caller.value[stack_pointer] = search_.low += sizeof(uintptr_t);
        if (!may_return_to(caller.pc)) continue;
        restore_frame_pointer(caller);
        guesses_++;
        return true;
    }
    return false;
}

// If the function has put it to another use, the caller's is among the saved words. It is the lowest that points
// just below a return address.
void Guesses::restore_frame_pointer(Registers& caller) {
    const auto is_above = [&](uintptr_t value) { return value - caller.sp() < max_frame_size; };
    if (is_above(caller.value[frame_pointer])) return;
    uintptr_t lowest = 0;
    for (uintptr_t place = search_.high - search_size, word = 0; place < caller.sp(); place += sizeof word) {
        uintptr_t its_return = 0;
        if (memory_.word(place, word) && is_above(word) && word % 16 == 0 && (lowest == 0 || word < lowest) &&
            memory_.word(word + sizeof word, its_return) && follows_call(without_signature(its_return)))
            lowest = word;
    }
    if (lowest != 0) caller.value[frame_pointer] = lowest;
}

}  // namespace parscope::runtime
