// Steps out of a frame in a few instructions, for frames that are met again and again, such as a language binding's.
#pragma once

#include <cstdint>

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
    return {record[1], reinterpret_cast<uintptr_t>(record + 2), record[0]};
}

class FrameShape {
public:
    // Not `is_plain` unless the unwind table describes an ordinary frame of x86-64.
    static FrameShape at(uintptr_t returns_to);

    bool is_plain() const { return size_ != 0; }

    // Its caller's stack pointer. `caller_of` reads just below it.
    [[gnu::always_inline]] uintptr_t top_of(const Frame& frame) const {
        return (is_from_frame_pointer_ ? frame.frame_pointer : frame.stack_pointer) + size_;
    }

    [[gnu::always_inline]] Frame caller_of(const Frame& frame) const {
        const uintptr_t top = top_of(frame);
        const auto word_at = [top](int32_t offset) { return *reinterpret_cast<const uintptr_t*>(top + offset); };
        return {word_at(-8), top, saved_frame_pointer_ != 0 ? word_at(saved_frame_pointer_) : frame.frame_pointer};
    }

private:
    static FrameShape read(uintptr_t returns_to);

    int32_t size_ = 0;
    int32_t saved_frame_pointer_ = 0;  // from the top; 0 if the register is left alone
    bool is_from_frame_pointer_ = false;
};

}  // namespace parscope::runtime
