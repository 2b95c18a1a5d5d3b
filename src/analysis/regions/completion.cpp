#include "analysis/regions/completion.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

namespace parscope::analysis {
namespace {

double time_when_done(std::span<const Report> reports, double done) {
    const auto at =
        std::find_if(reports.begin() + 1, reports.end() - 1, [&](const Report& each) { return each.done >= done; });
    const Report& before = at[-1];
    return at->done > before.done
               ? before.time + (at->time - before.time) * (done - before.done) / (at->done - before.done)
               : at->time;
}

}  // namespace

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

Outlook::Outlook(std::span<const Report> reports, double rate) : unit_time_(1 / rate) {
    constexpr size_t slices = 9;
    const double length = reports.back().done - reports.front().done;
    if (reports.size() < slices || length <= 0) return;
    // The first tenth is left out, as a slow start.
    const double slice = length / (slices + 1);
    std::array<double, slices> times{};
    for (size_t i = 0; i < slices; i++) {
        const double from = reports.front().done + static_cast<double>(i + 1) * slice;
        times[i] = (time_when_done(reports, from + slice) - time_when_done(reports, from)) / slice;
    }
    int rising = 0;
    for (size_t i = 0; i < slices; i++)
        for (size_t later = i + 1; later < slices; later++)
            rising += times[later] > 1.02 * times[i] ? 1 : times[later] < times[i] / 1.02 ? -1 : 0;
    // Medians, since one stall must neither make a trend nor hide one.
    std::array<double, 3> parts{};
    for (size_t i = 0; i < parts.size(); i++) {
        const std::span own = std::span(times).subspan(3 * i, 3);
        std::ranges::sort(own);
        parts[i] = own[1];
    }
    const auto [least, most] = std::ranges::minmax(parts);
    spread_ = std::clamp(std::max(most - unit_time_, unit_time_ - least) / unit_time_, 0.05, 0.9);

    // Of the 36 pairs, chance seldom has so many in order. A single jump is no trend either.
    const double earlier = parts[1] - parts[0];
    const double later = parts[2] - parts[1];
    if (earlier * later <= 0 || later / earlier > 6) return;
    has_trend_ = std::abs(rising) >= (most > 1.25 * least ? 20 : 27) && most > 1.1 * least;
    part_ = 3 * slice;
    curvature_ = std::min(later / earlier, later > 0 ? 1.6 : 1.0);
    const double latest = (earlier + later) * curvature_ / (1 + curvature_);
    change_ = latest * std::pow(curvature_, 1.5);
    // A job that has sped up is promised no more than it has shown.
    if (has_trend_) unit_time_ = later > 0 ? parts[2] + latest * std::sqrt(curvature_) / 2 : times[slices - 3];
    has_trend_ &= later > 0;
}

double Outlook::along_trend(double units, int parts) const {
    double time = 0;
    double unit_time = unit_time_;
    double change = change_;
    for (int i = 0; i < parts && change_ != 0 && units > 0; i++) {
        const double some = std::min(units, part_);
        const double next = std::max(unit_time + change * some / part_, unit_time_ / 2);
        time += some * (std::exchange(unit_time, next) + next) / 2;
        units -= some;
        change *= i < 2 ? curvature_ : std::min(curvature_, 1.0);
    }
    return time + units * unit_time;
}

// A trend may end now, or go on to the end, and so may one that is too weak to follow.
std::pair<double, double> Outlook::range_of(double units) const {
    const double likely = time_of(units);
    const double spread = has_trend_ ? 0.2 : spread_;
    return std::minmax({likely * (1 - spread), likely * (1 + spread), along_trend(units, 0), along_trend(units, 1000)});
}

double Outlook::units_in(double time) const {
    double least = 0;
    double most = std::max(2 * time / unit_time_, 0.0);
    for (int i = 0; i < 50; i++) (time_of((least + most) / 2) < time ? least : most) = (least + most) / 2;
    return least;
}

}  // namespace parscope::analysis
