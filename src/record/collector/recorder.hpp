// Takes snapshots of a node's processes, and decides which of them the log keeps. The rest go into the tail, each
// replacing the last, so that a reader is never more than a second behind and yet the run grows ever more slowly.
#pragma once

#include <list>

#include "record/collector/storage.hpp"
#include "record/collector/tracked_process.hpp"

namespace parscope::collector {

// When the log is next to keep a reading, for a job of this age. Every node works out the same times.
Nanoseconds next_kept_age(Nanoseconds age);

class Recorder {
public:
    Recorder(const format::Path& log, const std::string& node, format::Job job);

    // A process has sent its memory, or null where that was of no use.
    void welcome(int pid, channel::Nesting nesting, std::unique_ptr<Mapping> mapping, bool collector_outlives_job);

    // Takes the last snapshots of one that has ended.
    void end(TrackedProcess& process);

    std::list<TrackedProcess>& processes() { return processes_; }
    Symbolizer& symbolizer() { return intern_tables_.symbolizer(); }
    Storage& storage() { return storage_; }

    // Drains, and takes the snapshots that are due. Returns the time until the next.
    Nanoseconds keep_up();

    // Has all that has been counted stored. It does not wait for that.
    void store_now();

    // The same, with what the kernel says at this moment.
    void store_afresh();

    // The last snapshot: first the counts, then their names. It calls `on_progress` every second or so, unless it is
    // stuck.
    void finish(const std::function<void()>& on_progress);

    // Waits for the names of what has been drained. False if there is more to wait for.
    bool name_all(std::chrono::milliseconds timeout);

private:
    int parent_of_nested(int pid, channel::Nesting nesting, int inner_parent) const;
    TcpBytes read_tcp(Nanoseconds now);
    void read_system(bool is_last, const std::function<void()>& on_progress = {});
    PendingSnapshot read(bool is_last);
    void keep_snapshot(bool is_last);
    void give_up_what_is_pending();

    NodeClock clock_;
    InternTables intern_tables_;
    Storage storage_;
    std::optional<format::Node> node_;  // until the log has it
    format::Job job_;
    format::Path run_;
    MetricWriter metrics_{intern_tables_};
    std::vector<std::unique_ptr<Source>> sources_;
    std::list<TrackedProcess> processes_;
    uint32_t next_id_ = 0;

    format::Load first_load_;
    format::Load load_;
    schema::LossCounts losses_;

    Nanoseconds next_kept_ = 0;  // these two on the wall clock, and the others on the node's
    Nanoseconds kept_at_ = 0;
    Nanoseconds next_store_ = 0;
    Nanoseconds next_system_ = 0;
    Nanoseconds next_tcp_ = 0;
    std::optional<Nanoseconds> early_snapshot_;
    int early_snapshots_left_ = 3;
    uint64_t tcp_sent_ = 0;
};

}  // namespace parscope::collector
