// Reads many threads' logs on several cores.
#pragma once

#include <future>

#include "analysis/mpi/waiting/tracks.hpp"

namespace parscope::analysis {

inline constexpr int max_parts = 4;

// Calls `read(part, track)` for each track. A part is a run of neighbours, and is gone through in order.
template <class Read>
void read_in_parts(const Tracks& tracks, const Read& read) {
    constexpr TrackId few = 1000;
    const int64_t parts = tracks.size() < few ? 1 : max_parts;
    const auto read_part = [&](int part) {
        for (auto id = static_cast<TrackId>(tracks.size() * part / parts); id < tracks.size() * (part + 1) / parts;
             id++)
            read(part, id);
    };
    // Where no thread can be had, the work is done when it is asked for.
    std::vector<std::future<void>> others;
    for (int part = 1; part < parts; part++)
        others.push_back(std::async(std::launch::async | std::launch::deferred, read_part, part));
    read_part(0);
    for (std::future<void>& other : others) other.get();
}

}  // namespace parscope::analysis
