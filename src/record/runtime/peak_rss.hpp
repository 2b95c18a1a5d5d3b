// The peak resident size of the process. Safe in a signal handler.
//
// The kernel's `ru_maxrss` lasts through `exec`, so it begins at the size of the parent that started the program. It is
// the process's own only once it has grown beyond that.
#pragma once

#include <cstdint>

namespace parscope::runtime {

// `ru_maxrss`, in bytes.
uint64_t peak_rss_with_parents();

// The peak since the last `exec`, or 0 if that cannot be read. It takes far longer to read.
uint64_t peak_rss_of_image();

}  // namespace parscope::runtime
