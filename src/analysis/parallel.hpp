// Spreads a reader's work over a few cores.
#pragma once

#include <cstddef>
#include <functional>

namespace parscope::analysis {

// Those that this process may run on, but few, since a login node is shared.
size_t usable_cores();

// Calls `work` with each number below `count`. They are begun in order, on up to so many threads.
void parallel_for(size_t count, size_t threads, const std::function<void(size_t)>& work);

}  // namespace parscope::analysis
