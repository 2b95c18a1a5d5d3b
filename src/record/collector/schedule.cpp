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
    constexpr int max_crowd = 128;
    constexpr int in_steps_of = 16;
    age = std::max(age, -age);
    const bool is_settled = age >= settled_age;
    const Nanoseconds look = (is_settled ? 16 : 8) * min_period;
    const Nanoseconds for_crowd = std::min(look * (std::min(crowd, max_crowd) / in_steps_of), age / 3);
    const Nanoseconds least = std::max(is_settled ? 2 * look : Nanoseconds(0), for_crowd);
    return {look, period_within(std::max(look, least)), period_within(std::max(age / 12, least))};
}

bool has_doubled(Nanoseconds before, Nanoseconds age) { return period_within(before) != period_within(age); }

}  // namespace parscope::collector
