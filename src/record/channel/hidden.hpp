// How a process is measured without seeing parscope's variables, where the job has left them out of its environment.
#pragma once

namespace parscope::channel {

// The names of the variables that parscope has put back, with colons between them. The library takes those out again
// before the program starts, and this one too. Of a list such as LD_PRELOAD it takes only its own item, the first.
inline constexpr const char* hidden_variable = "PARSCOPE_HIDDEN";

}  // namespace parscope::channel
