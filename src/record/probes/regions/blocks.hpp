// The states of a matrix's blocks. For a thread that has `Entered`.
#pragma once

#include "record/probes/regions/text.hpp"

namespace parscope::regions {

// A matrix that is declared again begins without states.
void declare_blocks(Text matrix, long rows, long columns);
void set_block_state(Text matrix, long row, long column, Text state);

// In a forked child.
void forget_blocks();

}  // namespace parscope::regions
