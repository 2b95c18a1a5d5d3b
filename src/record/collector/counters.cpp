#include "record/collector/counters.hpp"

#include <algorithm>

namespace parscope::collector {

uint32_t CounterTable::number_of(const format::Cell& described) {
    const auto [known, is_new] =
        numbers_.try_emplace({described.what, described.thread, described.site, described.key}, growth_.size());
    if (is_new) {
        new_.push_back(described);
        growth_.emplace_back();
    }
    return known->second;
}

void CounterTable::copy_to(format::ProcessUpdate& update) const {
    update.cells = new_;
    for (size_t number = 0; number < growth_.size(); number++) {
        if (growth_[number] == Values{}) continue;
        update.growth.push_back(number);
        update.growth.insert(update.growth.end(), growth_[number].begin(), growth_[number].end());
    }
}

void CounterTable::commit() {
    new_.clear();
    std::ranges::fill(growth_, Values{});
}

}  // namespace parscope::collector
