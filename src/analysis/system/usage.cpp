// The tables `usage` and `usage-over-time`.
#include <cmath>
#include <set>

#include "analysis/columns.hpp"
#include "analysis/memory/resident.hpp"

namespace parscope::analysis::tables {
namespace {

// Of a process. Each is a figure and a column.
constexpr std::array usage_counts{"minor_faults",    "major_faults",       "voluntary_switches", "forced_switches",
                                  "disk_read_bytes", "disk_written_bytes", "tcp_sent_bytes"};
constexpr size_t process_columns = 2 + usage_counts.size();
constexpr const char* no_usage = "This run has no record of usage.";

std::vector<Column> usage_columns(std::vector<Column> columns) {
    columns.insert(columns.end(), {time_column("user_s"), time_column("system_s")});
    for (const std::string name : usage_counts)
        columns.push_back(name.ends_with("_bytes") ? bytes_column(name) : count_column(name));
    for (const char* name : {"network_sent_bytes", "network_received_bytes"}) columns.push_back(bytes_column(name));
    columns.back().note = "The network's bytes are those of the whole node, other jobs included.";
    return columns;
}

// Adds to `row` what `gained(figure)` gives. Only MPI's ranks have their sockets read.
template <class Gained>
Row with_process_usage(Row row, const Process& process, Gained gained) {
    row.insert(row.end(), {gained("user") / 1e9, gained("system") / 1e9});
    for (const char* name : usage_counts) row.push_back(integer(gained(name)));
    if (!process.facts.mpi) row.back() = null;
    row.resize(row.size() + 2);
    return row;
}

template <class Gained>
Row with_node_usage(Row row, Gained gained) {
    row.resize(row.size() + process_columns);
    row.insert(row.end(), {integer(gained("sent_bytes")), integer(gained("received_bytes"))});
    return row;
}

// Calls `visit(segment, entry)`, unless the rows are of less than a node.
template <class Visit>
void for_each_traffic(const Query& query, Visit visit) {
    if (query.by > table::By::node || !query.ranks.empty()) return;
    // Collectors that share a node at one time see the same traffic, so only the longest-lived of them counts.
    std::vector<const model::Segment*> segments;
    for (const model::Segment& segment : query.run().segments) segments.push_back(&segment);
    const auto life = [](const model::Segment* segment) {
        return Range{segment->first_reading, segment->last_reading};
    };
    std::ranges::stable_sort(segments, {}, [&](const model::Segment* segment) {
        return std::pair(segment->node_number, -life(segment).length());
    });
    std::vector<std::vector<Range>> counted(query.run().nodes.size());
    for (const model::Segment* segment : segments) {
        std::vector<Range>& others = counted[segment->node_number];
        if (std::ranges::any_of(others, [&](Range other) { return other.within(life(segment)).length() > 0; }))
            continue;
        others.push_back(life(segment));
        for (const model::Entry* traffic : segment->ledger.of("network_traffic")) visit(*segment, *traffic);
    }
}

// An entry's sums from its start until any time: exact at a reading, and on a straight line between two.
class Running {
public:
    Running(const model::Entry& entry, Nanoseconds start, Nanoseconds end) {
        times_.push_back(std::min(start, end - 1));
        sums_.push_back({entry.form, std::vector<double>(entry.values.size())});
        for (const model::Change& change : entry.history) {
            // The kernel is asked just before the reading that ends an interval.
            const Nanoseconds time = change.to - time_of(change) < reading_slack ? change.to : time_of(change);
            times_.push_back(std::clamp(time, std::max(times_.back(), times_.front() + 1), end));
            sums_.push_back(sums_.back());
            for (size_t i = 0; i < change.values.size(); i++) sums_.back().values[i] += change.values[i];
        }
    }

    Range range() const { return {times_.front(), times_.back()}; }
    double gained(const char* figure, Range range) const { return until(figure, range.to) - until(figure, range.from); }

private:
    double until(const char* figure, Nanoseconds time) const {
        const size_t after = std::ranges::upper_bound(times_, time) - times_.begin();
        if (after == 0 || after == times_.size()) return after == 0 ? 0 : sums_.back()[figure];
        const double share =
            static_cast<double>(time - times_[after - 1]) / static_cast<double>(times_[after] - times_[after - 1]);
        return std::round(std::lerp(sums_[after - 1][figure], sums_[after][figure], share));
    }

    std::vector<Nanoseconds> times_;
    std::vector<model::Figures> sums_;
};

// Between the readings of all nodes. Those that are nearly at one time count as one.
std::vector<Range> intervals_of(const Run& run) {
    constexpr Nanoseconds shortest = 50'000'000;
    const Nanoseconds start = std::max<Nanoseconds>(run.range.from, 0);
    std::set<Nanoseconds> ends;
    for (const model::Segment& segment : run.segments)
        for (const Nanoseconds reading : segment.readings)
            if (reading > std::max(start, segment.range.from) && reading <= segment.range.to) ends.insert(reading);
    std::vector<Range> intervals;
    Nanoseconds first_end = 0;
    for (const Nanoseconds end : ends) {
        if (!intervals.empty() && (end - first_end < shortest || intervals.back().length() < shortest)) {
            intervals.back().to = end;
            if (intervals.back().length() - (end - first_end) >= shortest) continue;
        } else {
            intervals.push_back({intervals.empty() ? start : intervals.back().to, end});
        }
        first_end = end;
    }
    return intervals;
}

std::span<const Range> overlapping(std::span<const Range> intervals, Range range) {
    return {std::ranges::upper_bound(intervals, range.from, {}, &Range::to),
            std::ranges::lower_bound(intervals, std::max(range.to, range.from + 1), {}, &Range::from)};
}

}  // namespace

Table usage(const Query& query) {
    table::Grouping grouping = query.grouping(usage_columns({{"peak_rss_bytes", Unit::bytes, Combine::greatest}}));
    for (const ProcessGroup& group : process_groups(query)) {
        for (const Process* process : group.processes) {
            // A collector that was killed with the job has not added the process's last account.
            const std::vector<const model::Entry*> exits = process->ledger.of("exit");
            const auto gained = [&](std::string_view figure) {
                if (figure == "user") return static_cast<double>(process->facts.user_ns);
                if (figure == "system") return static_cast<double>(process->facts.system_ns);
                const bool has_exit = !exits.empty() && process->segment->range.from == -model::never;
                return std::max((*usage_of(*process))[figure], has_exit ? (*exits.back())[figure] : 0);
            };
            grouping.add(group.where, with_process_usage({integer(own_peak(*process))}, *process, gained));
        }
    }
    for_each_traffic(query, [&](const model::Segment& segment, const model::Entry& traffic) {
        grouping.add({segment.node.name}, with_node_usage({null}, [&](const char* figure) { return traffic[figure]; }));
    });
    Table result = grouping.finish({});
    if (result.rows.empty()) result.note = no_usage;
    return result;
}

Table usage_over_time(const Query& query) {
    const std::vector<Column> columns =
        usage_columns({{"from_s", Unit::seconds}, {"to_s", Unit::seconds}, bytes_column("rss_bytes")});
    table::Grouping grouping = query.grouping(columns);
    const std::vector<Range> intervals = intervals_of(query.run());
    const auto running = [&](const model::Entry& entry, Nanoseconds start) {
        return Running(entry, std::max(start, intervals.front().from), intervals.back().to);
    };
    const auto start_of = [](Range interval, Value resident = {}) {
        return Row{seconds(interval.from), seconds(interval.to), std::move(resident)};
    };
    for (const ProcessGroup& group : intervals.empty() ? std::vector<ProcessGroup>() : process_groups(query)) {
        std::map<const Range*, std::vector<const Process*>> present;
        for (const Process* process : group.processes) {
            const Running sums = running(*usage_of(*process), process->facts.started_ns);
            for (const Range& interval : overlapping(intervals, sums.range())) {
                present[&interval].push_back(process);
                grouping.add(group.where, with_process_usage(start_of(interval), *process, [&](const char* figure) {
                                 return sums.gained(figure, interval);
                             }));
            }
        }
        for (const auto& [interval, processes] : present) {
            Row row = start_of(*interval, integer_or_null(resident_in(processes, *interval)));
            row.resize(columns.size());
            grouping.add(group.where, std::move(row));
        }
    }
    for_each_traffic(query, [&](const model::Segment& segment, const model::Entry& traffic) {
        if (intervals.empty() || traffic.history.empty()) return;
        const Running sums = running(traffic, traffic.history.front().from);
        for (const Range& interval : overlapping(intervals, sums.range()))
            grouping.add({segment.node.name}, with_node_usage(start_of(interval), [&](const char* figure) {
                             return sums.gained(figure, interval);
                         }));
    });
    Table result = grouping.finish({{"from_s"}});
    // Too many for a line.
    for (const char* name : {"major_faults", "forced_switches", "tcp_sent_bytes"})
        result.columns[result.position(name)].is_shown = false;
    if (result.rows.empty()) result.note = no_usage;
    return result;
}

const DeclaredTable usage_table({.name = "usage",
                                 .description = "CPU time, faults, context switches, disk and network traffic",
                                 .make = usage,
                                 .takes_by = true,
                                 .on_page = {.page = Page::usage, .has_node_view = true},
                                 .gauges = {
                                     "",
                                     "minor_faults,major_faults,voluntary_switches,forced_switches,disk_read_bytes,"
                                     "disk_written_bytes,network_sent_bytes,network_received_bytes"}});

const DeclaredTable usage_over_time_table({.name = "usage-over-time",
                                           .description = "The same, and resident memory, in each interval",
                                           .make = usage_over_time,
                                           .takes_by = true,
                                           .on_page = {
                                               .page = Page::usage, .length = Length::whole, .has_node_view = true}});

}  // namespace parscope::analysis::tables
