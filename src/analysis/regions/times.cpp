#include "analysis/regions/times.hpp"

namespace parscope::analysis {
namespace {

// A timed call holds about one reading of the clock, and little can be said of one that is not much longer.
constexpr double min_estimated_floors = 4;

double thread_mpi_until(const Process& process, const model::Entry& entry, Nanoseconds time) {
    const auto thread = entry.thread ? process.threads.find(*entry.thread) : process.threads.end();
    if (thread == process.threads.end()) return 0;
    const std::vector<model::Step>& steps = thread->second.steps;
    const auto later = std::ranges::upper_bound(steps, time, {}, &model::Step::time);
    return later == steps.begin() ? 0 : static_cast<double>(std::prev(later)->spent);
}

// What an entry's open calls had taken at one time.
struct SoFar {
    double total = 0;
    double self = 0;
    double mpi = 0;
};

SoFar so_far(const Process& process, const model::Entry& entry, const model::Figures& figures, Nanoseconds time,
             Nanoseconds reading) {
    const auto since = [&](std::string_view name) {
        return static_cast<double>(std::max<Nanoseconds>(time - figures.moment(name).value_or(time), 0));
    };
    const double total = since("since") * (1 + figures["also_open"]);
    return {total, since("self_since"),
            std::clamp(thread_mpi_until(process, entry, reading) - figures["mpi_before"], 0.0, total)};
}

// Nothing tells how long a call lasted that was open at an `exec`.
Nanoseconds end_of(const Process& process, const model::Entry& entry) {
    return entry.is_current ? process.life().to : -model::never;
}

RegionTime measured(const Process& process, const model::Entry& entry) {
    const Range range = process.segment->range;
    const SoFar later = so_far(process, entry, entry, end_of(process, entry), range.to);
    const SoFar earlier =
        so_far(process, entry, entry.before, std::min(range.from, end_of(process, entry)), range.from);
    RegionTime time{.total = std::max(entry["time"] + later.total - earlier.total, 0.0)};
    time.self = entry.thread ? std::clamp(entry["self"] + later.self - earlier.self, 0.0, *time.total) : *time.total;
    if (entry.thread) time.mpi = std::clamp(entry["mpi"] + later.mpi - earlier.mpi, 0.0, *time.total);
    time.is_self_estimated = entry["untimed"] != 0;
    time.is_timed = entry["untimed"] == 0;
    const bool has_exited = process.facts.exit_code && process.facts.ended_ns <= range.to;
    if (entry.is_current && !has_exited) time.since = entry.moment("since");
    return time;
}

void add_untimed(RegionTime& time, const model::Entry& entry, double floor) {
    const double open = (entry.moment("since") ? 1 : 0) - (entry.before.moment("since") ? 1 : 0);
    const double untimed = entry["calls"] - entry["nested"] - entry["timed"] - open;
    if (entry["is_thinned"] == 0 || untimed <= 0) return;
    time.is_timed = false;
    const bool has_samples = entry["samples"] > untimed / 4;
    const double calls = has_samples ? entry["samples"] : entry["timed"];
    const double mean = calls > 0 ? (has_samples ? entry["sampled"] : entry["time"]) / calls : 0;
    if (mean <= min_estimated_floors * floor) {
        time.total = time.self = time.mpi = std::nullopt;
        return;
    }
    const double total = *time.total + untimed * (mean - floor / 2);
    if (time.mpi && *time.total > 0) *time.mpi *= total / *time.total;
    time.total = total;
    time.is_total_estimated = time.is_self_estimated = true;
}

}  // namespace

std::map<uint32_t, RegionTime> region_times(const Process& process, const Hierarchy& hierarchy) {
    const std::vector<const model::Entry*> entries = process.ledger.of("region");
    std::map<uint32_t, RegionTime> times;
    std::map<uint32_t, double> inside;
    std::set<uint32_t> hold_untimed;
    for (const model::Entry* entry : entries) {
        RegionTime& time = times[entry->number] = measured(process, *entry);
        add_untimed(time, *entry, process.segment->node.floor_ns);
        const auto outer = times.find(entry->parent);
        if (outer != times.end() && time.is_total_estimated && outer->second.total)
            time.total = std::min(time.total, outer->second.total);
        if (time.mpi) time.mpi = std::min(time.mpi, time.total);
        inside[entry->parent] += time.total.value_or(0);
        if (time.is_total_estimated) hold_untimed.insert(entry->parent);
    }
    // The time of calls that were only counted has gone to the region around them.
    for (size_t i = entries.size(); i-- > 0;) {
        const model::Entry* entry = entries[i];
        RegionTime& time = times[entry->number];
        if (time.total && (time.is_total_estimated || hold_untimed.contains(entry->number))) {
            time.self = std::max(*time.total - inside[entry->number], 0.0);
            time.is_self_estimated = true;
        }
        const auto outer = times.find(entry->parent);
        if (hierarchy.is_guessed_wrong(*entry) && outer != times.end() && outer->second.self)
            *outer->second.self += time.self.value_or(0);
    }
    return times;
}

}  // namespace parscope::analysis
