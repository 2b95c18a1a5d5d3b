#include "analysis/regions/completion.hpp"

#include <algorithm>

namespace parscope::analysis {

std::optional<double> rate_of(std::span<const Report> reports) {
    if (reports.size() < 2) return std::nullopt;
    const double start = reports.front().time;
    const double length = reports.back().time - start;
    double done = 0;
    double time = 0;
    for (size_t i = 1; i < reports.size() && length > 0; i++) {
        const double weight = std::min((reports[i - 1].time + reports[i].time - 2 * start) / length, 1.0);
        done += weight * (reports[i].done - reports[i - 1].done);
        time += weight * (reports[i].time - reports[i - 1].time);
    }
    return done > 0 && time > 0 ? std::optional(done / time) : std::nullopt;
}

double remaining_time(const Report& latest, double total, double rate, double step, double now) {
    return std::max((total - latest.done) / rate - std::clamp(now - latest.time, 0.0, step), 0.0);
}

}  // namespace parscope::analysis
