// Puts a thread's Python frames in the place of the interpreter's native ones. Each call of the evaluator has run one
// group of them, and the frames of other libraries stay where they are. Innermost first:
//
//     native   dgemm  (interpreter)  EVALUATOR  (interpreter)  minimize  (interpreter)  EVALUATOR
//     Python   cost | solve  <module> |
//     merged   dgemm  cost  minimize  solve  <module>
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <string_view>

namespace parscope::python {

enum class Native : uint8_t { other, interpreter, evaluator };

// The modules of the standard library are built into one interpreter, and are files beside another.
inline bool is_standard_extension(std::string_view path) {
    return path.find("/lib-dynload/") != std::string_view::npos;
}

// `keep(place)` takes a native frame, and `add(group)` a group of Python's. `is_whole` is said of the native stack.
template <class Keep, class Add>
void merge(std::span<const Native> natives, bool is_whole, size_t groups, Keep keep, Add add) {
    const auto is_pythons = [](Native frame) { return frame != Native::other; };
    const size_t evaluators = std::count(natives.begin(), natives.end(), Native::evaluator);
    // Groups that no evaluator is seen for join the outermost one, or else take the place of the interpreter's code.
    const size_t last_place = evaluators != 0
                                  ? natives.rend() - std::find(natives.rbegin(), natives.rend(), Native::evaluator) - 1
                                  : std::find_if(natives.begin(), natives.end(), is_pythons) - natives.begin();
    // The innermost evaluator may not have begun its frame, or may have ended it.
    bool skips = is_whole && evaluators == groups + 1 && is_pythons(natives.front());
    size_t added = 0;
    for (size_t place = 0; place < natives.size(); place++) {
        if (natives[place] == Native::other) keep(place);
        if (natives[place] == Native::evaluator) {
            if (!skips && added < groups) add(added++);
            skips = false;
        }
        while (is_whole && place == last_place && added < groups) add(added++);
    }
    while (added < groups) add(added++);
}

}  // namespace parscope::python
