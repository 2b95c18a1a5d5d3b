#include "record/runtime/frame_shape.hpp"

#include "record/runtime/own_stack.hpp"
#include "record/runtime/unwind/placement.hpp"
#include "record/runtime/unwind/registers.hpp"

namespace parscope::runtime {

FrameShape FrameShape::at(uintptr_t returns_to) {
    FrameShape shape;
    on_own_stack([&] { shape = read(returns_to); });
    return shape;
}

FrameShape FrameShape::read(uintptr_t returns_to) {
    using Kind = Rule::Kind;
    FrameShape shape;
    Row row;
    if (!find_row(placement_of_code(returns_to - 1).table, returns_to - 1, row)) return shape;
    const Rule top = row.rules.cfa;
    const Rule returns = row.rules.of[return_address];
    const Rule saved = row.rules.of[frame_pointer];
    if (row.is_signal_frame || top.kind != Kind::in_register) return shape;
    if (top.source != stack_pointer && top.source != frame_pointer) return shape;
    if (returns.kind != Kind::at_offset || (!has_link_register && returns.offset != -8)) return shape;
    if (saved.kind != Kind::unchanged && saved.kind != Kind::at_offset) return shape;
    shape.size_ = top.offset;
    shape.saved_frame_pointer_ = saved.kind == Kind::at_offset ? saved.offset : 0;
    shape.saved_return_address_ = returns.offset;
    shape.is_from_frame_pointer_ = top.source == frame_pointer;
    return shape;
}

}  // namespace parscope::runtime
