#include "analysis/mpi/waiting/merged_log.hpp"

#include <utility>

#include "analysis/mpi/waiting/parallel_read.hpp"

namespace parscope::analysis {

MergedLog::MergedLog(const Tracks& tracks, const TimeSlice& slice) : firsts_(tracks.size()) {
    constexpr size_t kept_by_all = 1U << 25;
    logs_.reserve(tracks.size());
    for (const Track& track : tracks.all)
        logs_.emplace_back(track, slice, std::clamp<size_t>(kept_by_all / tracks.size(), 320, 1U << 16));
    read_in_parts(tracks, [&](int, TrackId id) {
        if (logs_[id].next()) firsts_[id] = logs_[id].event;
    });
    for (TrackId id = 0; id < tracks.size(); id++) {
        damaged_blocks_ += std::exchange(logs_[id].damaged_blocks, 0);
        if (firsts_[id]) due_.emplace(logs_[id].event.end, id);
    }
    begin_filling();
}

void MergedLog::fill(Batch& batch) {
    constexpr size_t size = 16384;
    batch.items.clear();
    batch.parts.clear();
    while (!due_.empty() && batch.items.size() < size) {
        const TrackId track = due_.top().second;
        due_.pop();
        const Nanoseconds limit = due_.empty() ? model::never : due_.top().first;
        TrackLog& log = logs_[track];
        bool has_more = true;
        do {
            Item& item = batch.items.emplace_back();
            item.event = log.event;
            item.track = track;
            item.parts = log.parts.size();
            for (const format::Part& part : log.parts) batch.parts.push_back(part);
            has_more = log.next();
            if (has_more) item.following = log.event;
        } while (has_more && log.event.end <= limit && batch.items.size() < size);
        if (has_more) due_.emplace(log.event.end, track);
        damaged_blocks_ += std::exchange(log.damaged_blocks, 0);
    }
    batch.damaged_blocks = damaged_blocks_;
}

// Where no thread can be had, the work is done when it is asked for.
void MergedLog::begin_filling() {
    filled_ = std::async(std::launch::async | std::launch::deferred, [this] { fill(coming_); });
}

const MergedLog::Batch& MergedLog::next() {
    filled_.get();
    std::swap(current_, coming_);
    begin_filling();
    return current_;
}

}  // namespace parscope::analysis
