// The kernel's lists of CPUs, such as "0-3,8".
#pragma once

#include <algorithm>
#include <set>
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

// Those of them that a node of so many has.
inline std::set<int> cpus_in(const std::string& list, size_t on_node) {
    std::set<int> cpus;
    for (const auto& [first, last] : cpu_ranges(list))
        for (int cpu = std::max(first, 0); cpu <= last && static_cast<size_t>(cpu) < on_node; cpu++) cpus.insert(cpu);
    return cpus;
}

}  // namespace parscope::analysis
