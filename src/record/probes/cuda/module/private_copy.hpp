// Loads a library so that the loader never gives it to the program.
//
// The loader answers a request with any loaded library of that name, soname or inode. A framework that comes after CUDA
// has started would so get parscope's CUPTI in place of its own. A copy in memory, with another soname, has none of
// them.
#pragma once

#include <climits>

namespace parscope::cuda {

// `file` is a path, or a name that is looked for as the loader would. If it returns null, `why` says why.
void* load_private_copy(const char* file, char (&why)[PATH_MAX]);

}  // namespace parscope::cuda
