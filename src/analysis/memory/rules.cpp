// Rules about memory.
#include "analysis/rules.hpp"

#include <fmt/core.h>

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

    double rate() const { return (to_bytes - from_bytes) / duration; }
};

// Leaves out the first fifth, in which a program sets itself up, and its end. Each quarter of the rest must add its
// part.
std::optional<Growth> steady_growth(const Process& process) {
    constexpr double min_bytes = 32e6;
    constexpr double min_share = 0.2;
    constexpr Nanoseconds min_life = 1'500'000'000;
    constexpr int quarters = 4;
    const auto* usage = process.first<schema::Usage>();
    if (usage == nullptr) return std::nullopt;
    Range life = process.life();
    if (const auto& mpi = process.facts.mpi) life = life.within({mpi->init_returned_ns, mpi->finalize_entered_ns});
    std::map<Nanoseconds, double> sizes;
    for (const auto& change : usage->history)
        if (const Nanoseconds time = time_of(change);
            life.from <= time && time <= life.to && time < process.facts.ended_ns)
            sizes[time] = static_cast<double>(change.resident) + static_cast<double>(change.swapped);
    if (life.length() < min_life || sizes.size() <= quarters) return std::nullopt;

    const Nanoseconds from = std::max(life.from + life.length() / 5, sizes.begin()->first);
    const Nanoseconds to = sizes.rbegin()->first;
    if (to - from < life.length() / 2) return std::nullopt;
    const auto at = [&](int quarter) { return *std::prev(sizes.upper_bound(from + (to - from) * quarter / quarters)); };
    const double grown = at(quarters).second - at(0).second;
    if (grown < min_bytes || grown < min_share * at(0).second) return std::nullopt;
    for (int quarter = 0; quarter < quarters; quarter++)
        if (at(quarter + 1).second - at(quarter).second < grown / quarters / 3) return std::nullopt;
    return Growth{&process, at(0).second, at(quarters).second, seconds(to - at(0).first)};
}

// The function that has allocated again and again, and still holds much of `bytes`. Empty if there is none.
std::string format_holder(const Run& run, const Process& process, double bytes) {
    struct Held {
        double live = 0;
        int64_t allocations = 0;
    };
    std::map<std::string, Held> holders;
    for (const auto& place : process.metrics<schema::Allocation>()) {
        if (!place.is_current) continue;
        const AllocationOrigin origin = origin_of(run.code, place);
        Held& held = holders[origin.label.empty() ? origin.name : origin.label];
        held = {held.live + static_cast<double>(place.live), held.allocations + place.allocations};
    }
    std::erase_if(holders, [](const auto& holder) { return holder.second.allocations < min_allocations; });
    const auto most = std::ranges::max_element(holders, {}, [](const auto& holder) { return holder.second.live; });
    if (most == holders.end() || most->second.live < bytes / 2) return "";
    return fmt::format(" {}{} still holds {}.", most->first.starts_with("code in ") ? "The " : "", most->first,
                       format_size(most->second.live));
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
                                       : "Ask for more (sbatch --mem), or put fewer ranks on a node")};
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
            fmt::format("Put `ulimit -{} unlimited` into the job script, or ask for more memory.", flag)};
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
    const std::string holder = format_holder(evidence.run, *worst.process, worst.to_bytes - worst.from_bytes);
    return {{fmt::format("Memory grows steadily in {}", format_ranks(ranks)),
             fmt::format("Rank {} went from {} to {} in {}, or {} a second.{}{}", worst.process->rank.value_or(0),
                         format_size(worst.from_bytes), format_size(worst.to_bytes), format_duration(worst.duration),
                         format_size(worst.rate()), holder, format_prospect(growths)),
             holder.empty() && !evidence.run.job.follows_heap
                 ? "If that is not meant, run with --heap, and look for the leak in the table `allocations`."
                 : "If that is not meant, look for the leak in the table `allocations`."}};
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
