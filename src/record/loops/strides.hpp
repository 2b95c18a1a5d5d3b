// How the addresses of a loop's accesses move from one iteration to the next. A first walk through the loop finds the
// variables that grow by the same amount each time, and a second follows those steps into the addresses:
//
//     load [p + 8 * i]      i steps by 1 and p is still, so this steps by the 8 bytes that it reads: contiguous
//     load [q]              q steps by 4096: strided
//     q += 4096; i += 1
#pragma once

#include "record/loops/nest.hpp"

namespace parscope::loops {

struct Strides {
    std::vector<const Instruction*> accesses;  // those that move, outside inner loops
    schema::Pattern pattern = schema::Pattern::still;
    uint64_t bytes = 0;  // as in run.proto
};

Strides strides_of(const Nest& nest, int loop);

}  // namespace parscope::loops
