// Walks back from the last rank to finish, crossing over to the late rank at each wait.
#pragma once

#include "analysis/mpi/waiting/culprit.hpp"

namespace parscope::analysis {

struct Course {
    Range span = model::no_range;  // from the first MPI_Init to the last MPI_Finalize
    TrackId last = no_track;       // to get there
};

// Ranks of other worlds are passed over.
Course course_of(const Tracks& tracks, std::span<const RankTime> ranks);

// Visits each stretch that the path spends on one thread, the last first.
void walk_critical_path(const std::vector<Tally>& tallies, TrackId last, Range span,
                        const std::function<void(TrackId, Range)>& visit);

// The parts add up to the length of `span`. A thread's samples are on its own clock.
std::vector<PathPart> critical_path(const Tracks& tracks, const std::vector<Tally>& tallies, const Culprits& culprits,
                                    const std::function<std::vector<Sample>(TrackId)>& samples_of, TrackId last,
                                    Range span);

// Where waits were not logged, the path runs through them. This moves their time to their causes.
void move_waits_to_causes(std::vector<PathPart>& path, const model::Code& code, std::span<const Wait> waits);

}  // namespace parscope::analysis
