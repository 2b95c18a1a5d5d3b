#include "analysis/mpi/waiting/path_edges.hpp"

namespace parscope::analysis {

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

void PathEdges::walk(TrackId last, Range span, const std::function<void(TrackId, Range)>& visit) const {
    std::vector<size_t> passed(by_track.size());  // of each track's edges, from its last
    Nanoseconds time = span.to;
    for (TrackId track = last; time > span.from;) {
        const std::vector<Edge>& edges = by_track[track];
        Edge edge;
        do edge = passed[track] < edges.size() ? edges[edges.size() - ++passed[track]] : Edge{span.from};
        while (edge.time > time);
        const Nanoseconds from = std::max(edge.time, span.from);
        visit(track, {from, time});
        time = from;
        track = edge.from;
    }
}

}  // namespace parscope::analysis
