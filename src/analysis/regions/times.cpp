#include "analysis/regions/times.hpp"

namespace parscope::analysis {
namespace {

// A timed call holds about one reading of the clock, and little can be said of one that is not much longer.
constexpr double min_estimated_floors = 4;

double thread_mpi_until(const Process& process, const RegionRow& region, Nanoseconds time) {
    const auto thread = region.thread ? process.threads.find(*region.thread) : process.threads.end();
    return thread == process.threads.end() ? 0 : static_cast<double>(last_total(thread->second.mpi_history, time));
}

// What a region's open calls had taken at one time.
struct SoFar {
    double total = 0;
    double self = 0;
    double mpi = 0;
};

SoFar so_far(const Process& process, const RegionRow& region, const model::Metrics<schema::Region>& then,
             Nanoseconds time, Nanoseconds snapshot) {
    const auto since = [&](std::optional<Nanoseconds> start) {
        return static_cast<double>(Range{start.value_or(time), time}.length());
    };
    const double total = since(then.since) * (1 + static_cast<double>(then.also_open.value_or(0)));
    const double in_mpi = thread_mpi_until(process, region, snapshot) - static_cast<double>(then.mpi_before);
    return {total, since(then.self_since), std::max(std::min(in_mpi, total), 0.0)};
}

RegionTime measured(const Process& process, const RegionRow& region) {
    const Range range = process.segment->range;
    // Nothing tells how long a call lasted that was open at an `exec`.
    const Nanoseconds end = region.is_current ? process.life().to : -model::never;
    const SoFar later = so_far(process, region, region, end, range.to);
    const SoFar earlier = so_far(process, region, region.before(), std::min(range.from, end), range.from);
    const double total = std::max(static_cast<double>(region.time) + later.total - earlier.total, 0.0);
    RegionTime time{&region, total, total};
    if (region.thread) {
        time.self = std::clamp(static_cast<double>(region.self) + later.self - earlier.self, 0.0, total);
        time.mpi = std::clamp(static_cast<double>(region.mpi) + later.mpi - earlier.mpi, 0.0, total);
    }
    time.is_self_estimated = region.untimed > 0;
    time.is_timed = !time.is_self_estimated;
    const bool has_exited = process.facts.exit_code && process.facts.ended_ns <= range.to;
    if (region.is_current && !has_exited) time.since = region.since;
    return time;
}

void add_untimed(RegionTime& time, double floor) {
    const RegionRow& region = *time.region;
    const int open = (region.since ? 1 : 0) - (region.before().since ? 1 : 0);
    const auto untimed = static_cast<double>(region.calls - region.nested - region.timed - open);
    if (!region.is_thinned || untimed <= 0) return;
    time.is_timed = false;
    const bool has_samples = region.samples > untimed / 4;
    const auto calls = static_cast<double>(has_samples ? *region.samples : region.timed);
    const double mean =
        calls > 0 ? static_cast<double>(has_samples ? region.sampled.value_or(0) : region.time) / calls : 0;
    // A named region may have had long calls too, which were all timed.
    if (mean <= min_estimated_floors * floor && region.kind != "region") {
        time.total = time.self = time.mpi = std::nullopt;
        return;
    }
    const double total = *time.total + untimed * std::max(mean - floor / 2, 0.0);
    if (time.mpi && *time.total > 0) *time.mpi *= total / *time.total;
    time.total = total;
    time.is_total_estimated = time.is_self_estimated = true;
}

}  // namespace

std::vector<RegionTime> region_times(const Process& process, const Hierarchy& hierarchy) {
    struct Inner {
        double total = 0;
        bool has_untimed = false;
    };
    std::vector<RegionTime> times;
    std::unordered_map<const model::Series*, Inner> inner;
    const auto outer_of = [&](const RegionRow& region) -> RegionTime* {
        const RegionRow* outer = region.parent_as<schema::Region>();
        if (outer == nullptr) return nullptr;
        return &*std::ranges::lower_bound(times, outer->series_number, {},
                                          [](const RegionTime& time) { return time.region->series_number; });
    };
    for (const RegionRow& region : process.metrics<schema::Region>()) {
        RegionTime& time = times.emplace_back(measured(process, region));
        add_untimed(time, process.segment->node.floor_ns);
        if (const RegionTime* outer = outer_of(region); outer != nullptr && time.is_total_estimated && outer->total)
            time.total = std::min(time.total, outer->total);
        if (time.mpi) time.mpi = std::min(time.mpi, time.total);
        inner[region.parent].total += time.total.value_or(0);
        inner[region.parent].has_untimed |= time.is_total_estimated;
    }
    // The time of calls that were only counted has gone to the region around them.
    for (size_t i = times.size(); i-- > 0;) {
        RegionTime& time = times[i];
        if (time.total && (time.is_total_estimated || inner[time.region].has_untimed)) {
            time.self = std::max(*time.total - inner[time.region].total, 0.0);
            time.is_self_estimated = true;
        }
        RegionTime* outer = outer_of(*time.region);
        if (hierarchy.is_guessed_wrong(*time.region) && outer != nullptr && outer->self)
            *outer->self += time.self.value_or(0);
    }
    return times;
}

}  // namespace parscope::analysis
