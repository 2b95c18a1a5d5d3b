#include "analysis/threads/teams.hpp"

#include <fmt/core.h>

#include "analysis/table/format.hpp"
#include "analysis/threads/blocking.hpp"
#include "schema/threads.hpp"

namespace parscope::analysis {
namespace {

using ParallelRegion = model::Row<schema::ParallelRegion>;

double time_in_range(const Process& process, const ParallelRegion& region, Nanoseconds time,
                     std::optional<Nanoseconds> model::Metrics<schema::ParallelRegion>::*start) {
    return seconds(
        with_open_calls(process, time, region.before().*start, region.is_current ? region.*start : std::nullopt));
}

// A team's threads have its time between them, and are idle in what they leave of it. With nesting, other threads may
// form the team each time: then only the sum is exact.
void share_out_idle_time(std::span<TeamPart> team, std::span<const double> presences) {
    double available = 0;
    double busy = 0;
    double present = 0;
    for (size_t i = 0; i < team.size(); i++) {
        available += team[i].time * team[i].threads;
        busy += team[i].busy + team[i].nested;
        present += presences[i];
    }
    double sum = 0;
    for (size_t i = 0; i < team.size() && present > 0; i++)
        sum += team[i].idle = std::max(available * presences[i] / present - team[i].busy - team[i].nested, 0.0);
    for (TeamPart& part : team) {
        if (sum > 0) part.idle *= std::max(available - busy, 0.0) / sum;
        part.at_locks = std::min(part.at_locks, part.idle);
    }
}

TeamPart part_of(const Process& process, const ParallelRegion& region) {
    const double busy = time_in_range(process, region, region.busy, &ParallelRegion::busy_since);
    return {.location = region.location,
            .thread = region.thread.value_or(0),
            .threads = static_cast<int>(region.threads),
            .at_once = static_cast<int>(region.at_once),
            .is_nested = region.is_nested,
            .is_within = region.is_within,
            .is_outside_mpi = region.is_outside_mpi,
            .calls = static_cast<double>(region.calls),
            .time = time_in_range(process, region, region.time, &ParallelRegion::time_since),
            .joins = static_cast<double>(region.joins),
            .tasks = static_cast<double>(region.tasks),
            .busy = busy,
            .nested = time_in_range(process, region, region.nested, &ParallelRegion::nested_since),
            .in_mpi = std::min(seconds(region.in_mpi), busy),
            .at_locks = seconds(region.at_locks),
            .is_estimated = region.is_estimated.value_or(false)};
}

// The part of a rank's blocked time that is in calls with no frame of OpenMP's runtime above them.
double blocked_outside_regions(const model::Code& code, const RankTime& rank) {
    Nanoseconds time = 0;
    for (const BlockingCall& call : rank.process->metrics<schema::BlockingCall>()) {
        bool is_outside = call.is_leading && is_in_span(*rank.process, call) && call.kind != "file";
        for (const model::Series* frame = &call; frame != nullptr && is_outside; frame = frame->parent)
            is_outside = !is_openmp_runtime(code.module_name(code.locations[frame->location].binary));
        if (is_outside) time += uncovered_time(*rank.process, call);
    }
    return seconds(std::min(time, rank.blocked));
}

}  // namespace

std::vector<TeamPart> team_parts(const Process& process) {
    std::map<std::tuple<LocationId, bool, int64_t>, std::vector<const ParallelRegion*>> teams;
    for (const ParallelRegion& region : process.metrics<schema::ParallelRegion>())
        teams[{region.location, region.is_within, region.threads}].push_back(&region);
    std::vector<TeamPart> parts;
    for (const auto& [key, members] : teams) {
        const bool was_open = std::ranges::any_of(
            members, [](const ParallelRegion* member) { return member->before().time_since.has_value(); });
        std::vector<double> presences;
        for (const ParallelRegion* member : members) {
            parts.push_back(part_of(process, *member));
            presences.push_back(parts.back().joins + (was_open && member->before().joins > 0 ? 1 : 0));
        }
        share_out_idle_time(std::span(parts).last(members.size()), presences);
    }
    std::erase_if(parts, [](const TeamPart& part) { return part.joins + part.tasks + part.busy + part.idle == 0; });
    return parts;
}

double unqueued_share(const RankTime& rank) {
    return rank.queued > 0 ? seconds(rank.useful()) / seconds(rank.useful() + rank.queued) : 1;
}

ThreadUse thread_use(const Run& run, const RankTime& rank) {
    struct Times {
        double useful = 0;
        double leading = 0;
        double in_mpi = 0;
        bool is_pooled = false;  // the runtime's own, which has nothing to do outside regions
    };
    std::map<uint32_t, Times> threads;
    ThreadUse use;
    int largest_team = 1;
    for (const TeamPart& part : team_parts(*rank.process)) {
        if (run.has_mpi && part.is_outside_mpi) continue;
        use.threads = std::max(use.threads, part.at_once);
        largest_team = std::max(largest_team, part.threads);
        Times& times = threads[part.thread];
        times.useful += part.busy - part.in_mpi;
        times.leading += part.is_nested ? 0 : part.time;
        times.in_mpi += part.in_mpi;
        times.is_pooled |= part.joins > part.calls;
    }
    if (largest_team == 1) return {.useful = seconds(rank.useful()), .max_useful = seconds(rank.useful())};
    use.leader = std::ranges::max_element(threads, {}, [](const auto& each) { return each.second.leading; })->first;
    // While the rank is blocked in a region, or queued, all its threads are taken to be held up alike.
    const double blocked_alone = blocked_outside_regions(run.code, rank);
    const double leading = threads[use.leader].leading - threads[use.leader].in_mpi;
    const double in_regions = leading > 0 ? std::max(1 - (seconds(rank.blocked) - blocked_alone) / leading, 0.0) : 1;
    for (const auto& [number, times] : threads) {
        double serial = 0;
        if (number == use.leader || (times.leading > 0 && !times.is_pooled)) {
            Range life = rank.span;
            const auto thread = rank.process->threads.find(number);
            if (number != use.leader && thread != rank.process->threads.end())
                life = life.within({thread->second.facts.started_ns, thread->second.facts.ended_ns});
            const double in_mpi = number == rank.thread ? std::max(seconds(rank.in_mpi) - times.in_mpi, 0.0) : 0;
            serial = std::max(seconds(rank.process->selected(life).length()) - times.leading - in_mpi, 0.0);
        }
        if (number == use.leader) serial = std::max(serial - blocked_alone, 0.0);
        if (number == use.leader) std::tie(use.serial, use.in_regions) = std::pair(serial, times.leading);
        use.useful += times.useful * in_regions + serial;
        use.max_useful = std::max(use.max_useful, times.useful * in_regions + serial);
    }
    use.useful *= unqueued_share(rank);
    use.max_useful *= unqueued_share(rank);
    use.max_useful = std::max(use.max_useful, use.useful / use.threads);
    return use;
}

RegionName region_name(const Run& run, const TeamPart& part) {
    if (part.threads == 0) return {"(outside regions)"};
    const model::Location& location = run.code.locations[part.location];
    // GCC's regions are known by their bodies, into whose first instruction another function may have been inlined.
    const std::string& outermost = run.code.name_of(location.places.back().function);
    const bool is_body = outermost.find(" (OpenMP #") != std::string::npos;
    const model::Place& place = is_body ? location.places.back() : location.places.front();
    const std::string& holder = run.code.name_of(place.function);
    RegionName name{holder, holder.substr(0, holder.find(" (OpenMP")), run.code.files[place.file], place.line};
    if (name.function.starts_with(".omp_outlined")) name.function = "a region's body";  // all that older Clang tells
    if (place.line != 0) {
        name.whole = table::with_line(name.function, name.file, place.line);
    } else if (!is_body && !holder.ends_with(fmt::format("+{:#x}", location.address))) {
        name.whole = fmt::format("{} (at {:#x})", name.function, location.address);
    }
    if (part.is_within) name.whole = "within " + name.whole;
    return name;
}

}  // namespace parscope::analysis
