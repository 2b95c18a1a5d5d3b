// The function that a wrapper stands for. A wrapper is a trampoline's address, or a function that has been noted here.
#pragma once

namespace parscope::runtime {

bool has_wrappers();

// These two need the loader's list locked. The second leaves any other address as it is.
bool note_wrapper(void* wrapper, void* target);
void* unwrapped(void* address);

}  // namespace parscope::runtime
