#include "analysis/mpi/rank_set.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace parscope::analysis {

RankSet::RankSet(std::vector<Run> runs) {
    constexpr size_t max_named = 100;
    std::ranges::sort(runs);
    for (const auto& [first, last] : runs) {
        if (first > last) continue;
        if (runs_.empty() || first > runs_.back().second + 1) runs_.emplace_back(first, last);
        runs_.back().second = std::max(runs_.back().second, last);
    }
    size_t unnamed = 0;
    for (size_t i = 0; i < runs_.size(); i++) {
        const auto [first, last] = std::pair<int, int>(runs_[i]);
        size_ += last - first + 1;
        if (i >= max_named) {
            unnamed += last - first + 1;
            continue;
        }
        text_ += fmt::format("{}{}", i == 0 ? "" : ", ", first) + (last == first ? "" : fmt::format("-{}", last));
    }
    if (unnamed != 0) text_ += fmt::format(", and {} more", unnamed);
}

}  // namespace parscope::analysis
