// NVTX's ranges and marks. Its library, and its headers of version 3, load the tool that NVTX_INJECTION64_PATH names,
// and ask that for the functions.
#pragma once

namespace parscope::regions {

// In a forked child.
void forget_ranges();

}  // namespace parscope::regions
