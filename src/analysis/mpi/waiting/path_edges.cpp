#include "analysis/mpi/waiting/path_edges.hpp"

namespace parscope::analysis {
namespace {

// When a thread slept, on the common clock.
class Sleeps {
public:
    Sleeps(const Track& track, const Profile& profile) {
        for (const Sample& sleep : profile.off_cpu(*track.process, track.thread)) {
            ends_.push_back((*track.shift)(sleep.time));
            sums_.push_back(sums_.back() + sleep.weight);
        }
    }

    float time_in(Range range) const { return static_cast<float>(until(range.to) - until(range.from)); }

private:
    int64_t until(Nanoseconds time) const { return sums_[std::ranges::upper_bound(ends_, time) - ends_.begin()]; }

    std::vector<Nanoseconds> ends_;
    std::vector<int64_t> sums_{0};
};

}  // namespace

void PathEdges::add(TrackId track, const Edge& edge) {
    constexpr size_t max_edges = 1U << 22;
    if (edge.wait < min_wait_) return;
    by_track[track].push_back(edge);
    for (count_++; count_ > max_edges;) {
        min_wait_ *= 2;
        for (std::vector<Edge>& edges : by_track)
            count_ -= std::erase_if(edges, [&](const Edge& each) { return each.wait < min_wait_; });
    }
}

void PathEdges::walk(const Tracks& tracks, const Profile& profile, TrackId last, Range span,
                     const std::function<void(TrackId, Range)>& visit) const {
    std::map<TrackId, Sleeps> sleeps;
    const auto has_worked = [&](TrackId track, const Edge& edge) {
        if (edge.min_asleep <= 0) return false;
        const Sleeps& its = sleeps.try_emplace(track, tracks[track], profile).first->second;
        return its.time_in({edge.time - static_cast<Nanoseconds>(edge.wait), edge.time}) < edge.min_asleep;
    };
    std::vector<size_t> passed(by_track.size());  // of each track's edges, from its last
    Nanoseconds time = span.to;
    for (TrackId track = last; time > span.from;) {
        const std::vector<Edge>& edges = by_track[track];
        Edge edge;
        do edge = passed[track] < edges.size() ? edges[edges.size() - ++passed[track]] : Edge{span.from};
        while (edge.time > time || has_worked(track, edge));
        const Nanoseconds from = std::max(edge.time, span.from);
        visit(track, {from, time});
        time = from;
        track = edge.from;
    }
}

}  // namespace parscope::analysis
