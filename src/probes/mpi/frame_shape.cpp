#include "probes/mpi/frame_shape.hpp"

#include "runtime/unwind/placement.hpp"
#include "runtime/unwind/registers.hpp"

namespace parscope::mpi {

FrameShape FrameShape::at(uintptr_t return_address) {
    using Kind = runtime::Rule::Kind;
    constexpr uint32_t frame_pointer = 6;
    FrameShape shape;
    runtime::Row row;
    if (runtime::has_link_register ||
        !find_row(runtime::placement_of(return_address - 1).table, return_address - 1, row))
        return shape;
    const runtime::Rule top = row.rules.cfa;
    const runtime::Rule returns = row.rules.of[runtime::return_address];
    const runtime::Rule saved = row.rules.of[frame_pointer];
    if (row.is_signal_frame || top.kind != Kind::in_register) return shape;
    if (top.source != runtime::stack_pointer && top.source != frame_pointer) return shape;
    if (returns.kind != Kind::at_offset || returns.offset != -8) return shape;
    if (saved.kind != Kind::unchanged && saved.kind != Kind::at_offset) return shape;
    shape.size_ = top.offset;
    shape.saved_frame_pointer_ = saved.kind == Kind::at_offset ? saved.offset : 0;
    shape.is_from_frame_pointer_ = top.source == frame_pointer;
    return shape;
}

}  // namespace parscope::mpi
