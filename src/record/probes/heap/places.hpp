// Where in the program a block is allocated. Only names tell which frame is the program's own and which an allocator's,
// and the process has none, so a place is a short stack, and the reader chooses from it.
#pragma once

#include "record/runtime/account.hpp"
#include "record/runtime/frame_shape.hpp"

namespace parscope::heap {

// Both are called `InArrays`.
runtime::Account& account_for(const runtime::Frame& caller);

// Measuring has begun: shows the places met until then, or in a forked child forgets the parent's.
void share_places(bool is_forked);

}  // namespace parscope::heap
