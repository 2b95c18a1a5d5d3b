// For how long a rank was outside MPI while another's call was in progress. Most MPIs move a message only while both
// its ranks are inside, so that time may be what held the call up.
#pragma once

#include "analysis/mpi/waiting/history.hpp"
#include "analysis/mpi/waiting/matcher.hpp"

namespace parscope::analysis {

// A call could not have ended before this thread had come to this time.
struct Partner {
    Nanoseconds time = 0;
    TrackId track = no_track;
};

struct Absences {
    // The start of `call` plus the rank's time outside MPI from then until it last entered, within the call and by
    // `needed_until`. So if it was outside from the start, that is when it came. A rank that never came has held
    // nothing up, and gives the start. `call` must end with the call at hand.
    Partner of(Rank rank, Range call, Nanoseconds needed_until = model::never) const;

    const Tracks& tracks;
    const Matcher& matcher;
    const std::vector<History>& histories;
    const std::vector<Splitting>& splitting;

private:
    Nanoseconds inside_until(TrackId track, Nanoseconds time) const;
};

}  // namespace parscope::analysis
