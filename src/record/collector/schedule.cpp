#include "record/collector/schedule.hpp"

#include <bit>

namespace parscope::collector {

Nanoseconds period_within(Nanoseconds time) {
    return min_period * std::bit_floor(static_cast<uint64_t>(std::max(time, min_period)) / uint64_t{min_period});
}

Nanoseconds next_multiple(Nanoseconds age, Nanoseconds period) {
    return age - (age % period + period) % period + period;
}

Periods periods_at(Nanoseconds age, int crowd) {
    constexpr Nanoseconds young_look = 8 * min_period;
    constexpr Nanoseconds max_store = 64 * min_period;
    constexpr int processes_a_look = 16;
    age = std::max(age, -age);
    const Nanoseconds look = age < settled_age ? young_look : 2 * young_look;
    const Nanoseconds for_crowd = std::min({young_look * (crowd / processes_a_look), age / 3, max_store});
    return {look, period_within(std::max(look, for_crowd)), period_within(std::max(age / 12, for_crowd))};
}

bool has_doubled(Nanoseconds before, Nanoseconds age) { return period_within(before) != period_within(age); }

}  // namespace parscope::collector
