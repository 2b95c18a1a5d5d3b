// Puts a node's snapshots into the run. A file system may stall or be full, so a thread of its own writes, and what is
// not written yet waits in memory. Where room is short, events and samples are given up for the sake of the counts.
#pragma once

#include <atomic>

#include "record/collector/work_queue.hpp"
#include "store/format/folder.hpp"

namespace parscope::collector {

// An Update, and the frames that it owns.
struct PendingSnapshot {
    std::string blocks;
    format::Update update;
};

class Storage {
public:
    Storage(format::Path log, std::string job_key) : log_(std::move(log)), job_key_(std::move(job_key)) {}

    // Makes the log, which tells readers that this node is yet to be heard.
    void begin();

    // For the log. It is written with the next `store`.
    void add(PendingSnapshot snapshot);

    // Has what was added written, and then the tail replaced, or with none removed. It does not wait.
    void store(std::optional<PendingSnapshot> tail);

    // The same where the last that was added is the latest, so that the tail may stay as it is.
    void store_log();

    bool is_storing() const { return stores_due_ != 0; }
    size_t added_block_bytes() const { return added_block_bytes_; }

    // Whether so much waits that nothing more should be added.
    bool is_full() const;

    // Whether the file system has not answered for seconds.
    bool is_stalled();

    // These two give up when it is.
    void wait_for_room();
    void wait_until_stored();

    // For other work in the run's folder.
    WorkQueue& queue() { return queue_; }

private:
    void write_added_and(std::function<bool()> finish);
    bool is_own_run() const;
    bool open();
    bool has_room_for(uint64_t bytes);
    bool write(PendingSnapshot& snapshot, bool is_tail);
    bool write_waiting();
    void note_error(int error);

    const format::Path log_;
    const std::string job_key_;
    std::vector<PendingSnapshot> added_;
    size_t added_block_bytes_ = 0;
    std::atomic<size_t> unwritten_bytes_ = 0;
    std::atomic<int> stores_due_ = 0;

    // Only the queue's thread touches these.
    std::optional<format::NodeWriter> writer_;
    std::deque<std::pair<PendingSnapshot, size_t>> waiting_;  // each with its part of `unwritten_bytes_`
    uint64_t rows_given_up_ = 0;
    uint64_t max_log_bytes_ = 0;
    uint64_t next_look_at_room_ = 0;
    int error_ = 0;

    WorkQueue queue_;
};

}  // namespace parscope::collector
