// Absolute paths, found with little of the stack: the caller may be a signal handler or a coroutine.
#pragma once

#include <span>

namespace parscope::io {

// These two return the path's size, 0 if there is none, or the room's size if it may not have fitted.
size_t path_of_descriptor(int descriptor, std::span<char> room);
size_t absolute_path(int folder, const char* path, std::span<char> room);

}  // namespace parscope::io
