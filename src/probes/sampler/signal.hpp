// Shares the sampler's signal with the program, which must not notice. It is shown the action and the mask that it
// has asked for, while the sampler's handler stays in place and the signal stays unblocked. When that signal comes from
// anywhere else, it is dealt with as the program has asked.
#pragma once

namespace parscope::sampler {

void take_signal();

// For a new thread. False if it must stay blocked, since the program has a use for it.
bool unblock_signal();

// Around the creation of a thread, which inherits the mask.
void pass_on_mask();
void take_back_mask();

}  // namespace parscope::sampler
