// Finds a CUPTI that is linked into the program or one of its libraries. Its calls cannot be seen, so parscope must
// leave CUPTI alone before the first of them.
#pragma once

namespace parscope::cuda {

// Reads the files of the objects that are new since the last time. It belongs inside `ReentrancyGuard`.
bool has_static_cupti();

}  // namespace parscope::cuda
