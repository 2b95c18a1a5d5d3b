// A world's logs as one, on one clock, in the order in which events ended.
#pragma once

#include "analysis/mpi/waiting/track_log.hpp"

namespace parscope::analysis {

class MergedLog {
public:
    MergedLog(const Tracks& tracks, const TimeSlice& slice);

    // The one whose event comes next, or `no_track` at the end.
    TrackId track() const { return track_; }

    // It stands at that thread's next event.
    const TrackLog& of(TrackId track) const { return logs_[track]; }

    void advance() {
        TrackLog& log = logs_[track_];
        if (!log.next() || log.event->end > others_.front().first) give_way(due_of(track_));
    }

    // So far.
    uint64_t damaged_blocks() const;

private:
    using Due = std::pair<Nanoseconds, TrackId>;
    static constexpr Due ended{std::numeric_limits<Nanoseconds>::max(), no_track};

    Due due_of(TrackId track) const {
        return logs_[track].event != nullptr ? Due(logs_[track].event->end, track) : ended;
    }

    // To the first of the others, among which `own` takes its place.
    void give_way(Due own) {
        track_ = others_.front().second;
        size_t place = 0;
        for (size_t child = 1; child < others_.size(); child = 2 * place + 1) {
            if (child + 1 < others_.size() && others_[child + 1] < others_[child]) child++;
            if (own <= others_[child]) break;
            others_[place] = others_[child];
            place = child;
        }
        others_[place] = own;
    }

    std::vector<TrackLog> logs_;
    TrackId track_ = no_track;
    std::vector<Due> others_{ended};  // a heap
};

}  // namespace parscope::analysis
