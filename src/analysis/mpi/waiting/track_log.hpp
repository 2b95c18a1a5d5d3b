// One thread's events in a slice, on the common clock. A hundred thousand may be read side by side. Then each keeps
// only its next few hundred, packed, and not the block that they came from.
#pragma once

#include "analysis/mpi/waiting/time_slices.hpp"
#include "store/model/streams.hpp"

namespace parscope::analysis {

class TrackLog {
public:
    // One of so many `tracks`. It begins with the last event before the slice, which says what the thread is doing
    // then.
    TrackLog(const Track& track, const TimeSlice& slice, size_t tracks);

    // False at the end.
    bool next() {
        if (!stream_ || !reader_.at_end() || !decode()) return unpack();
        event = &stream_->event;
        parts = stream_->parts;
        return true;
    }

    const format::Event* event = nullptr;  // null at the end
    std::span<const format::Part> parts;
    uint64_t damaged_blocks = 0;  // that begin in the counted part

private:
    // False at the end of the open block.
    bool decode() {
        if (!stream_->next()) return close_block(), false;
        taken_++;
        if (is_shifted_) shift();
        return true;
    }

    [[gnu::noinline]] void shift();
    [[gnu::noinline]] void close_block();
    [[gnu::noinline]] bool unpack();
    bool open_block();
    void refill();

    const Track& track_;
    const TimeSlice& slice_;
    bool keeps_block_;  // then only the first events of each are packed
    bool is_shifted_;
    bool has_begun_ = false;
    size_t max_packed_;
    std::span<const model::StoredBlock> blocks_;  // those that are left
    uint64_t taken_ = 0;                          // of the first one's events
    std::unique_ptr<model::EventStream> stream_;  // of that block, while it is open
    std::vector<char> packed_;
    format::ColumnReader reader_;
    format::Event unpacked_;
    std::vector<format::Part> unpacked_parts_;
    uint64_t communicator_ = 0;  // of the last part
};

}  // namespace parscope::analysis
