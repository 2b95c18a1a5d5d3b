#include "analysis/regions/causes.hpp"

#include "analysis/regions/times.hpp"

namespace parscope::analysis {
namespace {

// Of the difference in a region, for one inside it to be named in its place.
constexpr double dominant_share = 0.6;

// From its time on, a region is the innermost.
struct Turn {
    Nanoseconds time;
    uint32_t region;
};

std::vector<Turn> turns_of(const Process& process, uint32_t thread, const Hierarchy& hierarchy) {
    std::vector<std::tuple<Nanoseconds, Nanoseconds, uint32_t>> spans;  // outer ones sort first
    model::for_each_span(process, process.threads.at(thread), process.segment->range,
                         [&](const model::Series& series, const format::Span& span) {
                             if (series.is<schema::Region>() && series.thread)
                                 spans.emplace_back(span.start, -span.end, hierarchy.number_of(series));
                         });
    for (const auto& region : process.metrics<schema::Region>())
        if (region.since && region.thread == thread && region.is_current)
            spans.emplace_back(*region.since, -model::never, hierarchy.number_of(region));
    std::ranges::sort(spans);
    std::vector<Turn> turns{{-model::never, 0}};
    std::vector<Turn> open{{2 * model::never, 0}};  // with their ends
    const auto close_until = [&](Nanoseconds time) {
        while (open.back().time <= time) {
            const Nanoseconds end = open.back().time;
            open.pop_back();
            turns.push_back({std::max(end, turns.back().time), open.back().region});
        }
    };
    for (const auto& [start, negative_end, region] : spans) {
        close_until(start);
        turns.push_back({start, region});
        open.push_back({-negative_end, region});
    }
    close_until(model::never);
    return turns;
}

}  // namespace

void LateRegions::add_around(Times& times, uint32_t region, double time) const {
    for (; region != 0; region = hierarchy_.regions[region].parent) times[region] += time;
    times[0] += time;
}

const LateRegions::BySite& LateRegions::gaps_of(const Process& process) {
    const auto [known, is_new] = gaps_.try_emplace(&process);
    if (!is_new) return known->second;
    for (const auto& [number, thread] : process.threads) {
        if (thread.events.empty()) continue;
        const std::vector<Turn> turns = turns_of(process, number, hierarchy_);
        const Range range = process.segment->range;
        std::map<std::pair<SiteId, uint32_t>, double> innermost;
        size_t turn = 0;
        Nanoseconds from = model::never;
        for (model::EventStream stream(process, thread, range); stream.next(); from = stream.event.end) {
            const Range gap = Range{from, stream.event.start}.within(range);
            if (gap.length() == 0 || stream.event.kind == schema::EventKind::skipped) continue;
            known->second[stream.event.site].count++;
            for (; turn + 1 < turns.size(); turn++) {
                const Range part = Range{turns[turn].time, turns[turn + 1].time}.within(gap);
                if (part.length() > 0)
                    innermost[{stream.event.site, turns[turn].region}] += static_cast<double>(part.length());
                if (turns[turn + 1].time > gap.to) break;
            }
            if (turn + 1 == turns.size())
                innermost[{stream.event.site, 0}] += static_cast<double>(Range{turns[turn].time}.within(gap).length());
        }
        for (const auto& [key, time] : innermost) add_around(known->second[key.first].times, key.second, time);
    }
    return known->second;
}

const LateRegions::Times& LateRegions::computing_of(const Process& process) {
    const auto [known, is_new] = computing_.try_emplace(&process);
    if (!is_new) return known->second;
    for (const RegionTime& time : region_times(process, hierarchy_))
        if (!hierarchy_.is_guessed_wrong(*time.region))
            known->second[hierarchy_.number_of(*time.region)] += time.total.value_or(0) - time.mpi.value_or(0);
    return known->second;
}

uint32_t LateRegions::deepest(const Times& excess) const {
    double greatest = 0;
    for (const auto& [region, time] : excess) greatest = std::max(greatest, time);
    uint32_t chosen = 0;
    for (const auto& [region, time] : excess)
        if (time > dominant_share * greatest && hierarchy_.regions[region].depth > hierarchy_.regions[chosen].depth)
            chosen = region;
    return chosen;
}

const Region* LateRegions::of(const Wait& wait) {
    if (wait.cause == nullptr || hierarchy_.regions.size() == 1) return nullptr;
    const BySite& lates = gaps_of(*wait.cause);
    const BySite& waiters = gaps_of(*wait.waiter.process);
    const auto late = lates.find(wait.next_site);
    if (late == lates.end()) return nullptr;
    Times excess;
    for (const auto& [region, time] : late->second.times) excess[region] = time / late->second.count;
    auto waiter = waiters.find(wait.next_site);
    if (waiter == waiters.end()) waiter = waiters.find(wait.waiter.site);
    if (waiter != waiters.end())
        for (const auto& [region, time] : waiter->second.times) excess[region] -= time / waiter->second.count;
    uint32_t region = excess[0] > 0 ? deepest(excess) : 0;
    // Brief regions may have been thinned out of the log, but their totals are whole.
    if (loss_of(*wait.cause, schema::Loss::brief_spans) != 0) {
        excess = computing_of(*wait.cause);
        for (const auto& [own, time] : computing_of(*wait.waiter.process)) excess[own] -= time;
        const uint32_t overall = deepest(excess);
        uint32_t outer = overall;
        while (outer > region) outer = hierarchy_.regions[outer].parent;
        if (outer == region && excess[overall] > wait.time / 2) region = overall;
    }
    return region != 0 ? &hierarchy_.regions[region] : nullptr;
}

}  // namespace parscope::analysis
