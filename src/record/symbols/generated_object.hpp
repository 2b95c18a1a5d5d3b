// An ELF object that a compiler has registered in a process, made into what a linker would have written.
#pragma once

#include "record/symbols/symbols.hpp"

namespace parscope::symbols {

// Gives its symbols, debug information and unwind table the addresses at which it was loaded. The loops that its
// functions start are added to `loops`. What is damaged is left as it is.
void link_as_loaded(std::vector<char>& object, LoopNames& loops);

}  // namespace parscope::symbols
