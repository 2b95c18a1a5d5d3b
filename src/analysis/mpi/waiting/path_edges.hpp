// The pass that keeps the end of each wait as an edge from the late thread to the waiter. The critical path runs back
// from the last rank to finish, and crosses over at each edge that it meets.
#pragma once

#include "analysis/code/profile.hpp"
#include "analysis/mpi/waiting/split.hpp"

namespace parscope::analysis {

class PathEdges {
public:
    // A thread could go on at `time` because another had arrived.
    struct Edge {
        Nanoseconds time = 0;
        TrackId from = no_track;
        float wait = 0;
        float min_asleep = 0;  // polls with pauses between them held their thread up only if it slept this long
    };

    explicit PathEdges(size_t threads = 0) : by_track(threads) {}

    void pass_over(const Call& /*call*/) {}

    void take(const SplitCall& call) {
        if (!call.is_counted || call.waited.length() == 0) return;
        const auto length = static_cast<float>(call.waited.length());
        const float min_asleep = call.holds_up() ? 0 : length / 3 - static_cast<float>(call.wait);
        add(call.track, {call.waited.to, call.arrival.track, length, min_asleep});
    }

    // When there are too many, those of the shortest waits go, since they move the path least.
    void add(TrackId track, const Edge& edge);

    // Visits each part of `span` that the path spends on one thread, the last first.
    void walk(const Tracks& tracks, const Profile& profile, TrackId last, Range span,
              const std::function<void(TrackId, Range)>& visit) const;

    std::vector<std::vector<Edge>> by_track;

private:
    size_t count_ = 0;
    float min_wait_ = 1;
};

}  // namespace parscope::analysis
