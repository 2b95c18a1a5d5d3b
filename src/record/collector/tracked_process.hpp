// A process that the collector follows, from its handshake until its end is in the log.
#pragma once

#include "error/descriptor.hpp"
#include "record/collector/image.hpp"
#include "record/collector/nested.hpp"
#include "record/collector/proxy.hpp"
#include "record/collector/sources/source.hpp"
#include "record/collector/system.hpp"

namespace parscope::collector {

class TrackedProcess {
public:
    TrackedProcess(uint32_t id, int pid, const NodeClock& clock, InternTables& intern_tables);

    // Its first memory, or that after an `exec`.
    void adopt(std::unique_ptr<Mapping> mapping, channel::Nesting nesting, int parent, bool collector_outlives_job);

    // Whether it has that id in a PID namespace below the collector's.
    bool is_known_as(int inner_id, uint64_t pid_namespace) const;

    int pid() const { return process_.pid; }
    bool has_ended() const { return !image_; }
    bool is_rank() const { return image_ && (image_->header().mpi.has_rank != 0 || image_->header().is_launched != 0); }
    bool is_leaving() const { return !image_ || image_->header().has_exited != 0; }

    // No rank, and not in the log yet.
    bool is_minor() const { return !process_.mpi && !process_.is_launched && committed_process_.empty(); }
    auto interpreter() const { return image_ ? image_->header().python : python::Interpreter(); }
    bool has_aborted() const { return image_ && image_->header().mpi.aborted != 0; }

    // Readable once the process has ended. It is -1 before Linux 5.3, and then `is_alive` must be asked.
    int watch() const { return *watch_; }

    void drain(Nanoseconds monotonic_now);
    double fullest_ring() const { return image_ ? image_->fullest_ring() : 0; }
    int world_size() const { return process_.mpi ? process_.mpi->size : 0; }

    // Returns the CPU time that it has used since the last call. If there is any, `reads` has its CPU times read.
    Nanoseconds note_cpu_time(bool reads);

    // Those, and all else that the kernel says of it.
    void read_system(const TcpBytes& tcp);

    // For the collector's own sources, with its probes' metrics brought up to date.
    ProcessView view();

    // Takes the last reading, and lets go of the memory.
    Nanoseconds end();  // returns the CPU time that `note_cpu_time` has not

    // Before `end`, for one that has gone on to another collector.
    void note_move();

    // Whether the process waits for its counts to be stored. `answer_flush` lets it go on.
    bool asks_flush();
    void answer_flush();

    // All that is new since `commit`, which makes this snapshot part of the past. Without `with_blocks`, those are left
    // for a later one.
    format::ProcessUpdate read(OwnedFrames& frames, Nanoseconds now, bool with_blocks);
    void commit(bool with_blocks);

    Blocks& blocks() { return blocks_; }

private:
    void read_rank();
    format::Thread& note_thread(const format::Thread& reported);
    void read_threads(Nanoseconds used);
    void read_image(Nanoseconds now);
    void retire_image(Nanoseconds now);

    uint32_t id_;
    const NodeClock& clock_;
    InternTables& intern_tables_;
    Descriptor watch_;
    MetricWriter metrics_;
    std::optional<Image> image_;
    std::optional<Nested> nested_;  // these two use the image's memory
    std::optional<Proxy> proxy_;
    uint32_t flush_asked_ = 0;
    Nanoseconds cpu_time_ = 0;

    format::Process process_;
    std::map<uint32_t, format::Thread> threads_;
    std::vector<format::Now> now_;
    std::map<std::string, uint64_t> earlier_losses_;
    uint64_t inherited_rss_bytes_ = 0;  // by its first program
    TcpBytes connections_;
    CounterTable counters_;
    Blocks blocks_;

    // As encoded, to tell what has changed.
    std::string committed_process_;
    std::map<uint32_t, std::string> committed_threads_;
};

}  // namespace parscope::collector
