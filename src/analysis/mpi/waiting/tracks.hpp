// The threads of one world that have a log, on one clock. Each is a track, and the passes know it by its number.
#pragma once

#include "analysis/overview/overview.hpp"

namespace parscope::analysis {

// What to add to a node's times: a line through evenly spaced knots, and straight on beyond them.
struct Shift {
    static constexpr int pieces = 32;

    Range range{0, 1};
    std::vector<double> knots;  // none, or one more than `pieces`

    double place_of(Nanoseconds time) const {
        return static_cast<double>(time - range.from) * pieces / static_cast<double>(range.length());
    }

    int piece_of(Nanoseconds time) const { return static_cast<int>(std::clamp(place_of(time), 0.0, pieces - 1.0)); }

    double at(Nanoseconds time) const {
        if (knots.empty()) return 0;
        const int piece = piece_of(time);
        constexpr auto limit = static_cast<double>(model::never);
        return std::clamp(knots[piece] + (place_of(time) - piece) * (knots[piece + 1] - knots[piece]), -limit, limit);
    }

    Nanoseconds operator()(Nanoseconds time) const {
        return knots.empty() || std::abs(time) >= model::never ? time : time + static_cast<Nanoseconds>(at(time));
    }

    Range operator()(Range own) const { return {(*this)(own.from), (*this)(own.to)}; }

    // A range of the node's own times that holds all which are shifted into `common`.
    Range undone(Range common) const;
};

using TrackId = int32_t;
inline constexpr TrackId no_track = -1;

struct Track {
    const Process* process = nullptr;
    uint32_t thread = 0;
    Rank rank = 0;
    size_t node = 0;
    const Shift* shift = nullptr;
    Range range;  // of the report, shifted
    double ticks_a_nanosecond = 1;
};

struct Tracks {
    // `shifts` are by node.
    Tracks(const model::World& its_world, const std::vector<Shift>& shifts);

    const Track& operator[](TrackId id) const { return all[id]; }
    TrackId size() const { return static_cast<TrackId>(all.size()); }
    TrackId find(const Process& process, uint32_t thread) const;

    const model::World& world;
    std::vector<Track> all;
    std::vector<std::vector<TrackId>> of_rank;
};

}  // namespace parscope::analysis
