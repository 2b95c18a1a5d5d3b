// One thread's events in a slice, on the common clock. A hundred thousand are read side by side, so each keeps only
// its next few hundred, packed, and not the block that they came from.
#pragma once

#include "analysis/mpi/waiting/time_slices.hpp"
#include "store/model/streams.hpp"

namespace parscope::analysis {

class TrackLog {
public:
    // It begins with the last event before the slice, which says what the thread is doing then.
    TrackLog(const Track& track, const TimeSlice& slice, size_t max_kept);

    // False at the end.
    bool next();

    format::Event event;
    std::vector<format::Part> parts;
    uint64_t damaged_blocks = 0;  // that begin in the counted part

private:
    void refill();

    const Track& track_;
    const TimeSlice& slice_;
    size_t max_kept_;
    std::span<const model::StoredBlock> blocks_;  // those that are left
    uint64_t taken_ = 0;                          // of the first one's events
    bool has_begun_ = false;
    std::vector<char> packed_;
    format::ColumnReader reader_;
    uint64_t communicator_ = 0;  // of the last part
};

}  // namespace parscope::analysis
