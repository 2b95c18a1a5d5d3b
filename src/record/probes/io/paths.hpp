// Absolute paths, found with little of the stack: the caller may be a signal handler or a coroutine.
#pragma once

#include <span>
#include <string_view>

namespace parscope::io {

// These two return the path's size, 0 if there is none, or the room's size if it may not have fitted.
size_t path_of_descriptor(int descriptor, std::span<char> room);
size_t absolute_path(int folder, const char* path, std::span<char> room);

// The name of a file under /proc/self, such as "fd/" 3 "".
class ProcName {
public:
    ProcName(std::string_view before, int number, std::string_view after);
    const char* text() const { return text_; }

private:
    char text_[48] = {};
};

}  // namespace parscope::io
