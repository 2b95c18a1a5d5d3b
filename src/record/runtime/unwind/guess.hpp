// Finds the caller of code that has no unwind table, or a wrong one: mostly assembly, such as OpenBLAS's kernels.
#pragma once

#include "record/runtime/unwind/placement.hpp"
#include "record/runtime/unwind/readable.hpp"
#include "record/runtime/unwind/registers.hpp"

namespace parscope::runtime {

// Offers, best first, the words on the stack that may be an interrupted function's return address. One is to be
// believed only if the tables lead from it to the outermost frame.
class Guesses {
public:
    Guesses(const Registers& interrupted, Readable& memory);

    bool next(Registers& caller);

private:
    bool may_return_to(uintptr_t address) const;
    void restore_frame_pointer(Registers& caller);
    bool start_next_search();

    const Registers& interrupted_;
    Readable& memory_;
    Placement placement_;
    Range function_;  // at least
    uintptr_t starts_[2] = {};
    uint32_t searches_ = 0;
    uint32_t guesses_ = 0;  // of the latest search
    Range search_;
    bool has_tried_link_register_ = !has_link_register;
};

}  // namespace parscope::runtime
