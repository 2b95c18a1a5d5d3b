#include "analysis/mpi/waiting/merged_log.hpp"

#include "analysis/mpi/waiting/parallel_read.hpp"

namespace parscope::analysis {

MergedLog::MergedLog(const Tracks& tracks, const TimeSlice& slice) {
    logs_.reserve(tracks.size());
    for (const Track& track : tracks.all) logs_.emplace_back(track, slice, tracks.size());
    read_in_parts(tracks, [&](int, TrackId id) { logs_[id].next(); });
    for (TrackId id = 0; id < tracks.size(); id++) others_.push_back(due_of(id));
    std::ranges::sort(others_);
    track_ = others_.front().second;
    if (track_ != no_track) others_.erase(others_.begin());
}

uint64_t MergedLog::damaged_blocks() const {
    uint64_t count = 0;
    for (const TrackLog& log : logs_) count += log.damaged_blocks;
    return count;
}

}  // namespace parscope::analysis
