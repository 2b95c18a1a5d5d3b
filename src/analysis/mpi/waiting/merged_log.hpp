// A world's logs as one, on one clock, in the order in which events ended. Another thread decodes the next batch
// meanwhile.
#pragma once

#include <future>
#include <queue>

#include "analysis/mpi/waiting/track_log.hpp"

namespace parscope::analysis {

class MergedLog {
public:
    struct Item {
        format::Event event;
        std::optional<format::Event> following;  // on its track
        TrackId track = no_track;
        uint32_t parts = 0;
    };

    struct Batch {
        std::vector<Item> items;
        std::vector<format::Part> parts;
        uint64_t damaged_blocks = 0;  // so far
    };

    MergedLog(const Tracks& tracks, const TimeSlice& slice);

    const std::optional<format::Event>& first_of(TrackId track) const { return firsts_[track]; }

    // It has no items at the end, and is valid until the next.
    const Batch& next();

private:
    using Due = std::pair<Nanoseconds, TrackId>;

    void fill(Batch& batch);
    void begin_filling();

    std::vector<std::optional<format::Event>> firsts_;
    Batch current_;

    // The other thread's, until `filled_` is ready.
    alignas(64) std::vector<TrackLog> logs_;
    uint64_t damaged_blocks_ = 0;
    std::priority_queue<Due, std::vector<Due>, std::greater<>> due_;
    Batch coming_;
    std::future<void> filled_;
};

}  // namespace parscope::analysis
