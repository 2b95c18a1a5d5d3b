#include "analysis/memory/resident.hpp"

#include "analysis/system/cores.hpp"

namespace parscope::analysis {
namespace {

std::optional<double> last_resident(const Process& process, Nanoseconds until) {
    const auto& usage = *process.first<schema::Usage>();
    const auto after = std::ranges::upper_bound(usage.history, until + snapshot_slack, {}, time_of);
    if (usage.history.empty() ? usage.resident == 0 : after == usage.history.begin()) return std::nullopt;
    const int64_t resident = usage.history.empty() ? usage.resident : after[-1].resident;
    return resident != 0 ? std::optional<double>(resident) : std::nullopt;
}

Peak peak_on_one_node(const std::vector<const Process*>& processes) {
    Peak peak;
    std::map<Nanoseconds, double> at_snapshots;
    std::map<Nanoseconds, double> at_peaks;
    std::vector<Range> lives;
    for (const Process* process : processes) {
        const auto& usage = *process->first<schema::Usage>();
        peak.bytes = std::max(peak.bytes, own_peak(*process));
        lives.push_back(process->life());
        // Two changes may have one reading.
        std::map<Nanoseconds, int64_t> readings;
        for (const auto& change : usage.history) readings[time_of(change)] = change.resident;
        for (const auto& [time, resident] : readings) at_snapshots[time] += static_cast<double>(resident);
        if (const auto moment = usage.node_peak; moment && *moment >= process->segment->range.from)
            at_peaks[*moment] += static_cast<double>(usage.resident_at_node_peak);
    }
    for (const auto* sums : {&at_snapshots, &at_peaks})
        for (const auto& [time, sum] : *sums) peak.bytes = std::max(peak.bytes, sum);
    std::ranges::sort(lives, {}, &Range::from);
    for (size_t i = 1; i < lives.size(); i++) peak.is_estimated |= lives[i].from < lives[i - 1].to;
    peak.is_estimated |= processes.front()->segment->range.from != -model::never;
    return peak;
}

}  // namespace

std::vector<ProcessGroup> process_groups(const Query& query) {
    std::map<std::tuple<size_t, std::optional<int>, std::optional<int>>, ProcessGroup> groups;
    for (const Process* process : query.processes()) {
        if (process->first<schema::Usage>() == nullptr || process->last_seen() < process->segment->range.from) continue;
        const bool by_rank = query.by >= table::By::rank;
        ProcessGroup& group = groups[{query.by == table::By::node ? process->segment->node_number : 0,
                                      by_rank ? process->world : 0, by_rank ? process->rank : 0}];
        group.where = query.where(*process);
        group.processes.push_back(process);
    }
    std::vector<ProcessGroup> listed;
    listed.reserve(groups.size());
    for (auto& [key, group] : groups) listed.push_back(std::move(group));
    return listed;
}

std::vector<const Process*> with_usage(std::vector<const Process*> processes) {
    std::erase_if(processes, [](const Process* process) { return process->first<schema::Usage>() == nullptr; });
    return processes;
}

std::optional<double> resident_in(std::span<const Process* const> processes, Range interval) {
    Nanoseconds together = interval.from;
    for (const Process* process : processes) {
        if (process->facts.started_ns > interval.to) continue;
        together = std::max(together, process->facts.ended_ns > interval.to ? interval.to : process->facts.started_ns);
    }
    std::optional<double> sum;
    for (const Process* process : processes) {
        if (process->facts.started_ns > interval.to || process->facts.ended_ns < together) continue;
        if (const std::optional<double> own = last_resident(*process, interval.to)) sum = sum.value_or(0) + *own;
    }
    return sum;
}

// The kernel's own peak is of all the process's life, so it serves for a range only if it was reached in that.
double own_peak(const Process& process) {
    const auto& usage = *process.first<schema::Usage>();
    const Range range = process.segment->range;
    int64_t peak = usage.peak_resident;
    if (range.is_all()) peak = std::max(peak, static_cast<int64_t>(process.facts.peak_rss_bytes));
    if (range.from > process.facts.started_ns) {
        if (usage.history.empty() || usage.history.front().peak_resident >= peak) peak = usage.resident;
        for (const auto& change : usage.history) peak = std::max(peak, change.resident);
    }
    return static_cast<double>(peak);
}

Peak resident_peak(std::span<const Process* const> processes) {
    Peak sum;
    for (const auto& [node, own] : on_nodes(processes)) {
        const Peak peak = peak_on_one_node(own);
        sum = {sum.bytes + peak.bytes, sum.is_estimated || peak.is_estimated};
    }
    return sum;
}

Peak highest_resident(std::span<const Process* const> processes) {
    const Peak peak = resident_peak(processes);
    const auto last = resident_in(processes, {.to = processes.front()->segment->range.to - 1});
    return last > peak.bytes ? Peak{*last, true} : peak;
}

}  // namespace parscope::analysis
