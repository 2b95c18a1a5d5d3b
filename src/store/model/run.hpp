// A run as a reader sees it, whether it is running, finished or killed. Times are nanoseconds since the job began.
#pragma once

#include <algorithm>
#include <deque>
#include <limits>

#include "store/format/folder.hpp"
#include "store/model/coverage.hpp"
#include "store/model/series.hpp"

namespace parscope::model {

inline constexpr Nanoseconds never = std::numeric_limits<Nanoseconds>::max() / 4;

struct Range {
    Nanoseconds from = -never;
    Nanoseconds to = never;

    bool is_all() const { return from == -never && to == never; }
    Nanoseconds length() const { return std::max<Nanoseconds>(to - from, 0); }
    Range within(Range other) const { return {std::max(from, other.from), std::min(to, other.to)}; }
    void widen(Range other) { *this = {std::min(from, other.from), std::max(to, other.to)}; }
};

// Widened by any other, it becomes that one.
inline constexpr Range no_range{never, -never};

// These two are in selection.hpp.
class Periods;
struct Selection;

// A range in one process's life, whose length leaves out what `--steps` and `--region` have not selected.
struct SelectedRange : Range {
    const Periods* periods = nullptr;  // null if all is selected

    Nanoseconds length() const;
};

// One collector's part of the run. A node has another if its processes came in separate waves.
struct Segment : MetricStore {
    format::Node node;
    size_t node_number = 0;
    Nanoseconds first_snapshot = 0;
    Nanoseconds last_snapshot = 0;
    Nanoseconds rest = 0;  // the longest time for which its collector has said that it would store nothing
    std::vector<Nanoseconds> snapshots;
    Range range;  // between the snapshots that bound the range asked for
    format::Load load;
    std::vector<format::Loss> losses;
    bool has_ended = false;
    bool is_cut = false;  // it has neither an end nor a tail

    // From the node's numbers and times to the run's.
    std::vector<SiteId> sites{0};
    std::vector<StackId> stacks{0};
    Nanoseconds origin = 0;
    double drift = 0;

    SiteId site(uint32_t number) const { return number < sites.size() ? sites[number] : SiteId(0); }
    [[gnu::always_inline]] Nanoseconds time(Nanoseconds own) const {
        const auto since = static_cast<Nanoseconds>(static_cast<uint64_t>(own) - static_cast<uint64_t>(origin));
        const Nanoseconds bounded = std::clamp(since, -never / 2, never / 2);
        return bounded + static_cast<Nanoseconds>(static_cast<double>(bounded) * drift);
    }
};

// What a counter gained in the range. The time of calls that were in progress at either end is included.
struct Counter {
    static constexpr int32_t key_in_progress = -1;  // of the counter for a call that has not returned

    format::Cell cell;
    uint64_t count = 0;
    Nanoseconds time = 0;
    uint64_t sent_bytes = 0;
    uint64_t received_bytes = 0;
    uint64_t received_count = 0;
};

struct StoredBlock {
    format::StoredFrame frame;
    Range range;
    uint64_t count = 0;
};

// The time that a thread has spent on something, until a snapshot.
struct RunningTotal {
    Nanoseconds time = 0;
    Nanoseconds spent = 0;
};

// That of the last entry until `time`, or 0.
Nanoseconds last_total(const std::vector<RunningTotal>& history, Nanoseconds time);

struct Thread {
    format::Thread facts;  // its CPU times are those of the range
    std::vector<StoredBlock> events;
    std::vector<StoredBlock> samples;
    std::vector<StoredBlock> spans;
    std::vector<RunningTotal> mpi_history;  // other than starting and ending MPI

    // The parts of its CPU times that it had at the last snapshot before MPI had started.
    Nanoseconds cpu_before_mpi = 0;
    Nanoseconds queued_before_mpi = 0;
};

struct Process : MetricStore {
    format::Process facts;  // times that are 0 in the file are `never` here
    const Segment* segment = nullptr;
    std::optional<int> world;
    std::optional<Rank> rank;  // its own, or that of the rank that started it
    bool is_rank = false;      // its own
    bool starts_ranks = false;
    const Process* parent = nullptr;  // if that was measured
    std::vector<Counter> counters;
    std::map<uint32_t, Thread> threads;
    std::vector<format::Now> now;            // at the end of the range
    Nanoseconds aborted = never;             // when it entered MPI_Abort, if that is among them
    std::shared_ptr<const Periods> periods;  // those that are selected, or null if all is

    // Whether its number is the one that a launcher gave it. Its children inherit that, but may have their own.
    bool has_launchers_rank() const { return is_rank && facts.launcher_rank && rank == *facts.launcher_rank; }

    // When it ended, or was last seen.
    Nanoseconds last_seen() const { return std::min(facts.ended_ns, segment->last_snapshot); }
    SelectedRange life() const { return selected({facts.started_ns, last_seen()}); }
    SelectedRange selected(Range range) const { return {range.within(segment->range), periods.get()}; }
};

struct World {
    int size = 0;
    std::vector<const Process*> ranks;  // by rank; null for one that was not measured

    int64_t missing_ranks() const { return std::ranges::count(ranks, nullptr); }
};

struct Run {
    Run() = default;
    Run(Run&&) = default;
    Run(const Run&) = delete;

    // Of any node, or 0.
    Nanoseconds last_snapshot() const;

    // For how long a collector had not been heard when the run was read, as if all were due every second.
    Nanoseconds silence_of(const Segment& segment) const {
        return read_at - segment.last_snapshot - std::max<Nanoseconds>(segment.rest - 1'000'000'000, 0);
    }

    format::Path path;
    format::Job job;
    std::optional<format::JobEnd> end;
    Coverage coverage;
    Range range;                                 // as asked for, widened to snapshots; or around the selection
    std::shared_ptr<const Selection> selection;  // if it was narrowed to steps or a region
    Code code;
    std::deque<StoredType> record_types{1};  // the first is that of a series whose own is unknown
    std::vector<std::string> nodes;
    std::deque<Segment> segments;
    std::deque<Process> processes;
    std::vector<World> worlds;
    bool has_mpi = false;

    Nanoseconds read_at = 0;  // the wall clock when it was loaded
    uint64_t damaged_files = 0;
    uint64_t empty_logs = 0;  // a collector makes its log as it starts, and writes into it a little later
    uint64_t unnamed_locations = 0;
    std::vector<uint32_t> named_later;  // binaries, from debug files that only the reader has
};

bool has_samples(const Run& run);

// Throws if `path` holds no run.
Run load_run(const format::Path& path, Range range = {});

// The same without its counters and most of its series, for one who reads only its streams.
Run load_streams(const format::Path& path, Range range);

// Asks its collectors to catch up, if one that runs is over two seconds behind or has put off names that this machine
// cannot find. Returns whether it has.
bool ask_for_news(const Run& run);

// The newest run in the folder that PARSCOPE_RUNS names, or else in the current one. It throws if there is none.
format::Path newest_run();

// Children of one process that have one name, and are alive together for this long, are the workers of a pool.
inline constexpr Nanoseconds min_time_together = 50'000'000;

// Sets each process's `world`, `rank`, `is_rank`, `starts_ranks` and `parent`, and the run's `worlds`.
void assign_ranks(Run& run);

}  // namespace parscope::model
