// How a command that reads a run sets up its memory.
#pragma once

#include <malloc.h>

namespace parscope::cli {

// Each time slice of a log needs the memory that the last one has freed. To get that from the kernel again would take
// a sixth of the time.
inline void keep_freed_memory() {
#ifdef M_TRIM_THRESHOLD
    mallopt(M_MMAP_THRESHOLD, 32 << 20);
    mallopt(M_TRIM_THRESHOLD, 128 << 20);
#endif
}

}  // namespace parscope::cli
