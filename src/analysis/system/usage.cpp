// The tables `usage` and `usage-over-time`.
#include "analysis/system/usage.hpp"

#include <cmath>
#include <set>

#include "analysis/columns.hpp"
#include "analysis/memory/resident.hpp"

namespace parscope::analysis {

model::Metrics<schema::Usage> total_usage(const Process& process) {
    model::Metrics<schema::Usage> total{};
    if (const auto* usage = process.first<schema::Usage>()) total = *usage;
    const auto* exit = process.last<schema::Exit>();
    if (exit == nullptr || process.segment->range.from != -model::never) return total;
    total.minor_faults = std::max(total.minor_faults, exit->minor_faults);
    total.major_faults = std::max(total.major_faults, exit->major_faults);
    total.voluntary_switches = std::max(total.voluntary_switches, exit->voluntary_switches);
    total.forced_switches = std::max(total.forced_switches, exit->forced_switches);
    total.disk_read_bytes = std::max(total.disk_read_bytes, exit->disk_read_bytes);
    total.disk_written_bytes = std::max(total.disk_written_bytes, exit->disk_written_bytes);
    return total;
}

}  // namespace parscope::analysis

namespace parscope::analysis::tables {
namespace {

constexpr const char* no_usage = "This run has no record of usage.";

std::vector<Column> usage_columns(std::vector<Column> columns) {
    columns.insert(columns.end(),
                   {time_column("user_s"), time_column("system_s"), count_column("minor_faults"),
                    count_column("major_faults"), count_column("voluntary_switches"), count_column("forced_switches"),
                    bytes_column("disk_read_bytes"), bytes_column("disk_written_bytes"), bytes_column("tcp_sent_bytes"),
                    bytes_column("network_sent_bytes"), bytes_column("network_received_bytes")});
    columns.back().note = "The network's bytes are those of the whole node, other jobs included.";
    return columns;
}

// The values of those columns for a process, and then for a node. Times are nanoseconds.
using Sums = std::array<int64_t, 11>;
constexpr size_t tcp_column = 8;

Sums sums_of(const model::Metrics<schema::Usage>& usage) {
    return {usage.user,
            usage.system,
            usage.minor_faults,
            usage.major_faults,
            usage.voluntary_switches,
            usage.forced_switches,
            usage.disk_read_bytes,
            usage.disk_written_bytes,
            usage.tcp_sent_bytes};
}

Sums sums_of(const model::Metrics<schema::NetworkTraffic>& traffic) {
    Sums sums{};
    sums[tcp_column + 1] = traffic.sent_bytes;
    sums[tcp_column + 2] = traffic.received_bytes;
    return sums;
}

// Only MPI's ranks have their sockets read.
Row with_process_usage(Row row, const Process& process, const Sums& sums) {
    row.insert(row.end(), {seconds(Nanoseconds(sums[0])), seconds(Nanoseconds(sums[1]))});
    row.insert(row.end(), sums.begin() + 2, sums.begin() + tcp_column);
    row.insert(row.end(), {process.facts.mpi ? sums[tcp_column] : Value(), null, null});
    return row;
}

Row with_node_usage(Row row, const Sums& sums) {
    row.resize(row.size() + tcp_column + 1);
    row.insert(row.end(), sums.begin() + tcp_column + 1, sums.end());
    return row;
}

// Calls `visit(segment, traffic)`, unless the rows are of less than a node.
template <class Visit>
void for_each_traffic(const Query& query, Visit visit) {
    if (query.by > table::By::node || !query.ranks.empty()) return;
    // Collectors that share a node at one time see the same traffic, so only the longest-lived of them counts.
    std::vector<const model::Segment*> segments;
    for (const model::Segment& segment : query.run().segments) segments.push_back(&segment);
    const auto life = [](const model::Segment* segment) {
        return Range{segment->first_snapshot, segment->last_snapshot};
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
        for (const auto& traffic : segment->metrics<schema::NetworkTraffic>()) visit(*segment, traffic);
    }
}

// A series' sums from its start until any time: exact at a snapshot, and on a straight line between two.
class Running {
public:
    Running(const auto& series, Nanoseconds start, Nanoseconds end) : times_{std::min(start, end - 1)} {
        for (const auto& change : series.history) {
            // The kernel is asked just before the snapshot that ends an interval.
            const Nanoseconds time = change.to - time_of(change) < snapshot_slack ? change.to : time_of(change);
            times_.push_back(std::clamp(time, std::max(times_.back(), times_.front() + 1), end));
            Sums sums = sums_of(change);
            std::ranges::transform(sums, sums_.back(), sums.begin(), std::plus());
            sums_.push_back(sums);
        }
    }

    Range range() const { return {times_.front(), times_.back()}; }

    Sums gained(Range range) const {
        Sums sums = until(range.to);
        std::ranges::transform(sums, until(range.from), sums.begin(), std::minus());
        return sums;
    }

private:
    Sums until(Nanoseconds time) const {
        const size_t after = std::ranges::upper_bound(times_, time) - times_.begin();
        if (after == 0 || after == times_.size()) return after == 0 ? sums_.front() : sums_.back();
        const double share =
            static_cast<double>(time - times_[after - 1]) / static_cast<double>(times_[after] - times_[after - 1]);
        Sums sums;
        std::ranges::transform(sums_[after - 1], sums_[after], sums.begin(),
                               [&](int64_t from, int64_t to) { return std::llround(std::lerp(from, to, share)); });
        return sums;
    }

    std::vector<Nanoseconds> times_;
    std::vector<Sums> sums_{1};
};

// Between the snapshots of all nodes. Those that are nearly at one time count as one.
std::vector<Range> intervals_of(const Run& run) {
    constexpr Nanoseconds shortest = 50'000'000;
    const Nanoseconds start = std::max<Nanoseconds>(run.range.from, 0);
    std::set<Nanoseconds> ends;
    for (const model::Segment& segment : run.segments)
        for (const Nanoseconds time : segment.snapshots)
            if (time > std::max(start, segment.range.from) && time <= segment.range.to) ends.insert(time);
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
            model::Metrics<schema::Usage> total = total_usage(*process);
            std::tie(total.user, total.system) = std::tie(process->facts.user_ns, process->facts.system_ns);
            grouping.add(group.where, with_process_usage({integer(own_peak(*process))}, *process, sums_of(total)));
        }
    }
    for_each_traffic(query, [&](const model::Segment& segment, const auto& traffic) {
        grouping.add({segment.node.name}, with_node_usage({null}, sums_of(traffic)));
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
    const auto running = [&](const auto& series, Nanoseconds start) {
        return Running(series, std::max(start, intervals.front().from), intervals.back().to);
    };
    const auto start_of = [](Range interval, Value resident = {}) {
        return Row{seconds(interval.from), seconds(interval.to), std::move(resident)};
    };
    for (const ProcessGroup& group : intervals.empty() ? std::vector<ProcessGroup>() : process_groups(query)) {
        std::map<const Range*, std::vector<const Process*>> present;
        for (const Process* process : group.processes) {
            const Running sums = running(*process->first<schema::Usage>(), process->facts.started_ns);
            for (const Range& interval : overlapping(intervals, sums.range())) {
                present[&interval].push_back(process);
                grouping.add(group.where, with_process_usage(start_of(interval), *process, sums.gained(interval)));
            }
        }
        for (const auto& [interval, processes] : present) {
            Row row = start_of(*interval, integer_or_null(resident_in(processes, *interval)));
            row.resize(columns.size());
            grouping.add(group.where, std::move(row));
        }
    }
    for_each_traffic(query, [&](const model::Segment& segment, const auto& traffic) {
        if (intervals.empty() || traffic.history.empty()) return;
        const Running sums = running(traffic, traffic.history.front().from);
        for (const Range& interval : overlapping(intervals, sums.range()))
            grouping.add({segment.node.name}, with_node_usage(start_of(interval), sums.gained(interval)));
    });
    Table result = grouping.finish({{"from_s"}});
    // Too many for a line.
    for (const char* name : {"major_faults", "forced_switches", "tcp_sent_bytes"})
        result.columns[result.position(name)].is_shown = false;
    if (result.rows.empty()) result.note = no_usage;
    return result;
}

constexpr table::ColumnMeaning usage_amounts[] = {
    {"user_s", "seconds",
     "The CPU time in user mode, of the ranks and their children. The summary's also includes launchers."},
    {"system_s", "seconds", "Their CPU time in the kernel."},
    {"minor_faults", "count", "The page faults that needed no read from a disk."},
    {"major_faults", "count", "The page faults that did."},
    {"voluntary_switches", "count", "The context switches in which a thread blocked."},
    {"forced_switches", "count",
     "The involuntary context switches, in which a thread's CPU was taken away. Many of them are a sign of "
     "oversubscription."},
    {"disk_read_bytes", "bytes",
     "What the kernel read from storage. Reads from its page cache are not included, and the table `files` has those."},
    {"disk_written_bytes", "bytes", "What it charges for writes to storage."},
    {"tcp_sent_bytes", "bytes",
     "What MPI's ranks sent by TCP. Connections are read only now and then, so it is a lower bound. It is null without "
     "MPI."},
    {"network_sent_bytes", "bytes",
     "What the whole node sent over its Ethernet and RDMA devices, other jobs included. It is null for a rank."},
    {"network_received_bytes", "bytes", "What the whole node received over them."}};

constexpr table::TableMeaning about_usage{
    .rows =
        "One row of totals for the job, or with `--by` for each node or rank. A process that exits has exact totals, "
        "however short it was. A killed one has those of its last snapshot.",
    .columns =
        {{"peak_rss_bytes", "bytes",
          "The peak resident size (RSS) of the largest process. The table `memory` has the peak of all together."}},
    .shared = usage_amounts};

constexpr table::TableMeaning about_usage_over_time{
    .rows =
        "A row for each interval between two snapshots. CPU times are read for every snapshot. The rest is read up to "
        "ten times a second, and less often as the job ages or while it uses every core.",
    .columns = {meanings::from_s,
                meanings::to_s,
                {"rss_bytes", "bytes", "The resident size (RSS), as last read by the interval's end."}},
    .shared = usage_amounts};

const DeclaredTable usage_table({.name = "usage",
                                 .description = "CPU time, faults, context switches, disk and network traffic",
                                 .about = about_usage,
                                 .make = usage,
                                 .takes_by = true,
                                 .on_page = {.page = Page::usage, .has_node_view = true},
                                 .gauges = {
                                     "",
                                     "minor_faults,major_faults,voluntary_switches,forced_switches,disk_read_bytes,"
                                     "disk_written_bytes,network_sent_bytes,network_received_bytes"}});

const DeclaredTable usage_over_time_table(
    {.name = "usage-over-time",
     .description = "CPU time, faults, traffic and resident memory in each interval",
     .about = about_usage_over_time,
     .make = usage_over_time,
     .takes_by = true,
     .on_page = {.page = Page::usage, .length = Length::whole, .has_rank_view = false}});

}  // namespace parscope::analysis::tables
