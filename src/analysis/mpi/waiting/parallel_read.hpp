// Reads many threads' logs on several cores.
#pragma once

#include "analysis/mpi/waiting/tracks.hpp"
#include "analysis/parallel.hpp"

namespace parscope::analysis {

inline constexpr int max_parts = 4;

// Calls `read(part, track)` for each track. A part is a run of neighbours, and is gone through in order.
template <class Read>
void read_in_parts(const Tracks& tracks, const Read& read) {
    constexpr TrackId few = 1000;
    const int64_t parts = tracks.size() < few ? 1 : max_parts;
    parallel_for(parts, usable_cores(), [&](int64_t part) {
        for (auto id = static_cast<TrackId>(tracks.size() * part / parts); id < tracks.size() * (part + 1) / parts;
             id++)
            read(static_cast<int>(part), id);
    });
}

}  // namespace parscope::analysis
