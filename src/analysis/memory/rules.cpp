// Rules about memory.
#include "analysis/rules.hpp"

#include <fmt/format.h>

#include <csignal>

#include "analysis/memory/origin.hpp"
#include "analysis/memory/resident.hpp"

namespace parscope::analysis::rules {
namespace {

using table::format_duration;
using table::format_size;

constexpr double near_limit = 0.9;
constexpr int min_allocations = 4;

struct Growth {
    const Process* process;
    double from_bytes;
    double to_bytes;
    double duration;
    Nanoseconds middle;  // of that time

    double rate() const { return (to_bytes - from_bytes) / duration; }
};

// Leaves out the first fifth, in which a program sets itself up, and what follows its peak, since it may free
// everything as it ends. Each quarter of the rest must add its part.
std::optional<Growth> steady_growth(const Process& process) {
    constexpr double min_bytes = 32e6;
    constexpr double min_share = 0.2;
    constexpr Nanoseconds min_life = 1'500'000'000;
    constexpr int quarters = 4;
    const auto* usage = process.first<schema::Usage>();
    if (usage == nullptr) return std::nullopt;
    const Range life = process.life().within(time_with_mpi(process));
    std::map<Nanoseconds, double> sizes;
    int64_t last_peak = 0;
    for (const auto& change : usage->history)
        if (const Nanoseconds time = time_of(change);
            life.from <= time && time <= life.to && time < process.facts.ended_ns) {
            sizes[time] = static_cast<double>(change.resident) + static_cast<double>(change.swapped);
            last_peak = change.peak_resident;
        }
    // A short run has few readings, but the kernel knows of a peak that came after the last.
    if (!sizes.empty() && process.facts.ended_ns < process.segment->range.to && usage->peak_resident > last_peak)
        sizes.emplace(life.to, usage->peak_resident);
    if (life.length() < min_life || sizes.size() < quarters) return std::nullopt;

    const Nanoseconds from = std::max(life.from + life.length() / 5, sizes.begin()->first);
    const Nanoseconds to =
        std::ranges::max_element(sizes, {}, [](const auto& size) { return std::pair(size.second, size.first); })->first;
    if (to - from < life.length() / 2) return std::nullopt;
    const auto time_at = [&](int quarter) { return from + (to - from) * quarter / quarters; };
    // A busy node is read only a few times a second.
    const auto at = [&](int quarter) {
        const auto next = sizes.lower_bound(time_at(quarter));
        if (next->first == time_at(quarter)) return next->second;
        const auto [time, bytes] = *std::prev(next);
        return bytes + (next->second - bytes) * seconds(time_at(quarter) - time) / seconds(next->first - time);
    };
    const double grown = at(quarters) - at(0);
    if (grown < min_bytes || grown < min_share * at(0)) return std::nullopt;
    for (int quarter = 0; quarter < quarters; quarter++)
        if (at(quarter + 1) - at(quarter) < grown / quarters / 3) return std::nullopt;
    return Growth{&process, at(0), at(quarters), seconds(to - from), time_at(quarters / 2)};
}

struct Holder {
    std::string name;
    double live = 0;
    double at_peak = 0;
    int64_t allocations = 0;

    double bytes() const { return std::max(live, at_peak); }
};

// The functions that went on allocating while it grew, and came to hold much of that. The one with most is first.
std::vector<Holder> holders_of(const Run& run, const Growth& growth) {
    const auto* heap = growth.process->last<schema::Heap>();
    std::map<std::string, Holder> by_name;
    for (const auto& place : growth.process->metrics<schema::Allocation>()) {
        if (!place.is_current || heap == nullptr || place.last.value_or(growth.middle) < growth.middle) continue;
        const AllocationOrigin origin = origin_of(run.code, place);
        const std::string& name = origin.label.empty() ? origin.name : origin.label;
        Holder& held = by_name[name];
        held = {name, held.live + static_cast<double>(place.live),
                held.at_peak + static_cast<double>(held_at_peak(place, *heap)), held.allocations + place.allocations};
    }
    std::vector<Holder> holders;
    for (const auto& [name, held] : by_name)
        if (held.allocations >= min_allocations && held.bytes() >= (growth.to_bytes - growth.from_bytes) / 4)
            holders.push_back(held);
    std::ranges::sort(holders, std::greater(), &Holder::bytes);
    holders.resize(std::min<size_t>(holders.size(), 2));
    return holders;
}

std::string format_holders(const std::vector<Holder>& holders) {
    std::vector<std::string> parts;
    for (const Holder& held : holders) {
        const bool is_live = held.live >= held.at_peak / 2;
        parts.push_back(fmt::format("{}{} {} {}",
                                    !held.name.starts_with("code in ") ? ""
                                    : parts.empty()                    ? "The "
                                                                       : "the ",
                                    held.name, is_live ? "still holds" : "grew to hold",
                                    format_size(is_live ? held.live : held.at_peak)));
    }
    return parts.empty() ? "" : fmt::format(" {}.", fmt::join(parts, ", and "));
}

// Small blocks are followed only on request, and Python keeps its own in pools.
std::string leak_advice(const Run& run, const Growth& growth, const std::vector<Holder>& holders) {
    const std::string follow =
        fmt::format("run with --heap{}", run.code.importing != 0 ? " and PYTHONMALLOC=malloc" : "");
    if (holders.empty())
        return fmt::format("If that is not intended, {}look for the leak in the table `allocations`.",
                           run.job.follows_heap ? "" : follow + ", and ");
    double held = 0;
    for (const Holder& holder : holders) held += holder.bytes();
    return "If that is not intended, free it sooner. " +
           (held < 0.8 * (growth.to_bytes - growth.from_bytes) && !run.job.follows_heap
                ? fmt::format("To see who holds the rest, {}.", follow)
                : "The table `allocations` has the lines.");
}

// At the rate of all that grow on the first one's node.
std::string format_prospect(const std::vector<Growth>& growths) {
    const model::Segment& segment = *growths.front().process->segment;
    double rate = 0;
    for (const Growth& growth : growths) rate += growth.process->segment == &segment ? growth.rate() : 0;
    std::optional<double> limit;
    double room = 0;
    for (const auto& shared : segment.metrics<schema::MemoryLimit>()) {
        const double own_room = static_cast<double>(shared.limit) - static_cast<double>(shared.most_used);
        if (!limit || own_room < room) std::tie(limit, room) = std::pair(shared.limit, own_room);
    }
    if (!limit || room <= 0) return "";
    return fmt::format(" At that rate the {} on {} would last {} more.", format_size(*limit), segment.node.name,
                       format_duration(room / rate));
}

// A node that others fill is not this job's finding.
std::optional<Finding> shared_limit(const std::vector<const Process*>& processes, const model::Segment& segment,
                                    const model::Row<schema::MemoryLimit>& shared) {
    const auto limit = static_cast<double>(shared.limit);
    const auto used = static_cast<double>(shared.most_used);
    const bool was_killed = shared.kills > 0 && std::ranges::any_of(processes, [](const Process* one) {
                                return one->facts.ended_ns != model::never && !one->facts.exit_code &&
                                       (one->facts.signal == SIGKILL || one->facts.signal == 0);
                            });
    if (!was_killed && used < near_limit * limit) return std::nullopt;
    const double own = resident_peak(processes).bytes;
    if (!was_killed && own < limit / 4) return std::nullopt;
    const bool is_node = shared.kind == "node";
    return Finding{was_killed ? fmt::format("A process on {} was killed for lack of memory", segment.node.name)
                              : fmt::format("Memory on {} is near its limit", segment.node.name),
                   fmt::format("Of {} of {}, {} was seen in use. The job's processes held up to {}.",
                               is_node ? "the node's memory" : "the control group's limit", format_size(limit),
                               format_size(used), format_size(own)),
                   fmt::format("{}. The table `memory` shows what holds it.",
                               is_node ? "Put fewer ranks on a node"
                                       : "Ask for more, as the table `request` says, or put fewer ranks on a node"),
                   std::nullopt, was_killed};
}

// One of `ulimit`. A request that was refused counts as if it had been granted.
std::optional<Finding> own_limit(const Process& process) {
    const auto* usage = process.first<schema::Usage>();
    const auto* limits = process.last<schema::Limits>();
    const auto* heap = process.last<schema::Heap>();
    if (usage == nullptr || limits == nullptr) return std::nullopt;
    const double refused = heap != nullptr ? static_cast<double>(heap->largest_refused.value_or(0)) : 0;
    using Kind = std::tuple<double, double, const char*, char>;
    for (const auto& [limit, used, words, flag] :
         {Kind(limits->address_space.value_or(0), usage->peak_address_space, "address space", 'v'),
          Kind(limits->data.value_or(0), usage->peak_data, "data", 'd')}) {
        if (limit <= 0 || used + refused < near_limit * limit) continue;
        const int rank = process.rank.value_or(0);
        return Finding{
            refused > 0 ? fmt::format("Rank {} was refused memory", rank)
                        : fmt::format("Rank {} is near its limit of memory", rank),
            fmt::format("Its {} was seen at {}, of a limit of {}.{}", words, format_size(used), format_size(limit),
                        refused > 0 ? fmt::format(" A request for {} failed.", format_size(refused)) : ""),
            fmt::format("Put `ulimit -{} unlimited` into the job script, or ask for more memory.", flag), std::nullopt,
            refused > 0};
    }
    return std::nullopt;
}

}  // namespace

Findings memory_growth(const Evidence& evidence) {
    std::vector<Growth> growths;
    std::vector<int> ranks;
    for (const Process* process : evidence.query.processes()) {
        if (const std::optional<Growth> growth = steady_growth(*process)) {
            growths.push_back(*growth);
            ranks.push_back(process->rank.value_or(0));
        }
    }
    if (growths.empty()) return {};
    std::ranges::sort(growths, std::greater(), &Growth::rate);
    const Growth& worst = growths.front();
    const std::vector<Holder> holders = holders_of(evidence.run, worst);
    // An allocator's pools may take some seconds to reach their size.
    const bool is_urgent = worst.to_bytes - worst.from_bytes > std::min(worst.from_bytes, 100e6);
    return {{fmt::format("Memory grows steadily in {}", format_ranks(ranks)),
             fmt::format("Rank {} went from {} to {} in {}, or {} a second.{}{}", worst.process->rank.value_or(0),
                         format_size(worst.from_bytes), format_size(worst.to_bytes), format_duration(worst.duration),
                         format_size(worst.rate()), format_holders(holders), format_prospect(growths)),
             leak_advice(evidence.run, worst, holders), std::nullopt, is_urgent}};
}

Findings memory_limit(const Evidence& evidence) {
    std::map<const model::Segment*, std::vector<const Process*>> processes;
    for (const Process* process : evidence.query.processes())
        if (process->first<schema::Usage>() != nullptr) processes[process->segment].push_back(process);
    for (const model::Segment& segment : evidence.run.segments) {
        auto limits = segment.metrics<schema::MemoryLimit>().listed();
        std::ranges::sort(limits, {}, [](const auto* shared) { return shared->limit; });
        for (const auto* shared : limits)
            if (const std::optional<Finding> finding = shared_limit(processes[&segment], segment, *shared))
                return {*finding};
    }
    for (const Process* process : evidence.query.processes())
        if (const std::optional<Finding> finding = own_limit(*process)) return {*finding};
    return {};
}

const DeclaredRule memory_growth_rule({"memory_growth", memory_growth, "memory", "the memory", 200});
const DeclaredRule memory_limit_rule({"memory_limit", memory_limit, "memory", "the memory", 210});

}  // namespace parscope::analysis::rules
