// Where each module is loaded at present.
#pragma once

#include "record/runtime/unwind/frame_table.hpp"
#include "record/runtime/unwind/modules.hpp"

namespace parscope::runtime {

struct Placement {
    Range mapped;
    uintptr_t bias = 0;
    uint64_t module = 0;
    FrameTable table;

    CodeAddress locate(uintptr_t address) const {
        return module << module_shift | ((address - bias) & ((uint64_t{1} << module_shift) - 1));
    }
};

// For an address in no module, one that is empty and leaves addresses as they are.
Placement placement_of(uintptr_t address);

// The same for an instruction, which may be in code that a compiler has registered.
Placement placement_of_code(uintptr_t address);

// For a word that is probably no address of code. It may miss a module that has not been met before.
Placement quick_placement_of(uintptr_t address);

// The id of the module that `described` is, which is new unless it is the same file as an earlier one. 0 if there is
// no room.
uint32_t identify_module(const Module& described);

}  // namespace parscope::runtime
