// Takes snapshots of a node's processes, and decides which of them the log keeps. The rest go into the tail, each
// replacing the last, so that a reader is never far behind and yet the run grows ever more slowly.
#pragma once

#include <list>

#include "record/collector/idle_cores.hpp"
#include "record/collector/schedule.hpp"
#include "record/collector/storage.hpp"
#include "record/collector/tracked_process.hpp"

namespace parscope::collector {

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

    // Drains, and takes the snapshots that are due. Returns when more is, by the wall clock.
    Nanoseconds keep_up();

    // Once for each time that readers' requests are to be looked for.
    bool take_turn_to_look() { return std::exchange(is_time_to_look_, false); }

    // Has all that has been counted stored. It does not wait for that.
    void store_now();

    // The same, with what the kernel says at this moment. A quick reading has only CPU times.
    enum class Reading { quick, thorough, last };
    void store_afresh(Reading reading);

    // The last snapshot: first the counts, then their names. It calls `on_progress` every second or so, unless it is
    // stuck.
    void finish(const std::function<void()>& on_progress);

    // For the end of a job. `name_all` waits for it too.
    void find_loops() { intern_tables_.decode_hot_code(); }

    // Waits for the names of what has been drained. False if there is more to wait for.
    bool name_all(std::chrono::milliseconds timeout);

private:
    int parent_of_nested(int pid, channel::Nesting nesting, int inner_parent) const;
    TcpBytes read_tcp(Nanoseconds now);
    void read_system(Reading reading, const std::function<void()>& on_progress = {});
    bool is_system_due(Nanoseconds age) const;
    size_t drain();
    void schedule_naming(Nanoseconds age, bool stores);
    PendingSnapshot read(bool is_last, bool with_blocks = true);
    void keep_snapshot(bool is_last, bool with_blocks = true);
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

    IdleCores idle_cores_;
    Periods periods_ = periods_at(0, 0);
    Nanoseconds drain_period_ = min_period;
    Nanoseconds system_cost_ = 0;
    bool is_store_due_ = false;
    bool is_time_to_look_ = false;
    bool has_time_ = true;

    // The job's age at the last `keep_up`, thorough reading and turn of the symbolizer.
    std::optional<Nanoseconds> age_;
    Nanoseconds system_age_ = 0;
    Nanoseconds naming_age_ = 0;

    // On the node's clock.
    Nanoseconds started_ = clock_.now();
    Nanoseconds drained_at_ = started_;
    Nanoseconds next_tcp_ = 0;
    std::optional<Nanoseconds> early_snapshot_;
    int early_snapshots_left_ = 3;
    TcpBytes tcp_;  // as last given to the processes
};

}  // namespace parscope::collector
