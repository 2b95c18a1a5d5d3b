// Steps out of a frame in a few instructions, for frames that are met again and again, such as a language binding's.
#pragma once

#include <cstdint>

#include "record/runtime/arch/arch.hpp"

namespace parscope::runtime {

// A function in the middle of a call.
struct Frame {
    uintptr_t return_address;
    uintptr_t stack_pointer;
    uintptr_t frame_pointer;
};

// That of the caller of the function that this is inlined into.
[[gnu::always_inline]] inline Frame callers_frame() {
    const auto* record = static_cast<const uintptr_t*>(__builtin_frame_address(0));
    return {arch::without_signature(record[1]), arch::callers_stack_pointer(), record[0]};
}

class FrameShape {
public:
    // Not `is_plain` unless the unwind table describes an ordinary frame.
    static FrameShape at(uintptr_t returns_to);

    bool is_plain() const { return size_ != 0; }

    // Its caller's stack pointer. `caller_of` reads between that and its own.
    [[gnu::always_inline]] uintptr_t top_of(const Frame& frame) const {
        return (is_from_frame_pointer_ ? frame.frame_pointer : frame.stack_pointer) + size_;
    }

    // What it holds may be signed.
    [[gnu::always_inline]] const uintptr_t* return_address_below(uintptr_t top) const {
        return reinterpret_cast<const uintptr_t*>(top + (arch::has_link_register ? saved_return_address_ : -8));
    }

    [[gnu::always_inline]] Frame caller_of(const Frame& frame) const {
        const uintptr_t top = top_of(frame);
        const auto* const saved = reinterpret_cast<const uintptr_t*>(top + saved_frame_pointer_);
        return {arch::without_signature(*return_address_below(top)), top,
                saved_frame_pointer_ != 0 ? *saved : frame.frame_pointer};
    }

private:
    static FrameShape read(uintptr_t returns_to);

    int32_t size_ = 0;
    int32_t saved_frame_pointer_ = 0;  // from the top; 0 if the register is left alone
    bool is_from_frame_pointer_ : 1 = false;
    int32_t saved_return_address_ : 31 = 0;
};

}  // namespace parscope::runtime
