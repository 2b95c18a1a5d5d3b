// Shares the critical path out among the functions that ran on it.
#pragma once

#include "analysis/mpi/waiting/culprit.hpp"

namespace parscope::analysis {

// What the critical path spans.
struct Course {
    Range span = model::no_range;  // from the first MPI_Init to the last MPI_Finalize
    TrackId last = no_track;       // to get there
};

// Ranks of other worlds are passed over.
Course course_of(const Tracks& tracks, std::span<const RankTime> ranks);

// The parts add up to the length of `span`. A thread's samples are on its own clock.
std::vector<PathPart> critical_path(const Tracks& tracks, const SliceResult& found, const Profile& profile,
                                    const Culprits& culprits,
                                    const std::function<std::vector<Sample>(TrackId)>& samples_of, TrackId last,
                                    Range span);

// Where waits were not logged, the path runs through them. This moves their time to their causes.
void move_waits_to_causes(std::vector<PathPart>& path, const model::Code& code, std::span<const Wait> waits);

}  // namespace parscope::analysis
