// The kernel's lists of CPUs, such as "0-3,8".
#pragma once

#include <sstream>
#include <vector>

namespace parscope::analysis {

// The first and the last of each range.
inline std::vector<std::pair<int, int>> cpu_ranges(const std::string& list) {
    std::vector<std::pair<int, int>> ranges;
    std::istringstream text(list);
    for (int first = 0; text >> first; text.ignore()) {
        int last = first;
        if (text.peek() == '-') text.ignore() >> last;
        ranges.emplace_back(first, last);
    }
    return ranges;
}

}  // namespace parscope::analysis
