// What is often asked of a map of sums, such as the time of each function.
#pragma once

#include <algorithm>
#include <map>
#include <vector>

namespace parscope::analysis {

template <class Map>
double sum_of(const Map& sums) {
    double all = 0;
    for (const auto& [key, sum] : sums) all += static_cast<double>(sum);
    return all;
}

// These three need at least one entry. Of equal ones they take the first.
template <class Map>
const typename Map::value_type& entry_of_most(const Map& sums) {
    return *std::ranges::max_element(sums, {}, &Map::value_type::second);
}

template <class Map>
typename Map::key_type key_of_most(const Map& sums) {
    return entry_of_most(sums).first;
}

template <class Map>
typename Map::mapped_type most_of(const Map& sums) {
    return entry_of_most(sums).second;
}

// Those that have at least a quarter of the most.
template <class Map>
Map notable_ones(Map sums) {
    std::erase_if(sums, [most = most_of(sums)](const auto& entry) { return 4 * entry.second < most; });
    return sums;
}

template <class Map>
auto most_first(const Map& sums) {
    using Entry = std::pair<typename Map::key_type, typename Map::mapped_type>;
    std::vector<Entry> sorted(sums.begin(), sums.end());
    std::ranges::stable_sort(sorted, std::greater(), &Entry::second);
    return sorted;
}

}  // namespace parscope::analysis
