// Follows a wait to the start of its chain. A rank that is late because it had to wait itself, at the same time or
// since the two were last in step, passes that much of the blame on. The rest falls on what it did meanwhile.
// If C waits 10 ms for B, which had waited 9 ms for A, then A's work is blamed for 9 ms and B's for 1 ms.
#pragma once

#include <array>

#include "analysis/mpi/waiting/split.hpp"
#include "analysis/mpi/waiting/tally.hpp"

namespace parscope::analysis {

struct PastWait {
    Range waited{-model::never, -model::never};
    TrackId waiter = no_track;
    SiteId site = 0;
    TrackId late = no_track;
    Nanoseconds in_step = 0;  // since when the delay may have arisen
    Nanoseconds total = 0;    // of the thread's waits, this one included
    LateActivity cause;       // at one moment of it, chosen at random
};

class Chains {
public:
    explicit Chains(const Splitter& splitter);

    // `round` is when the thread last made the same call, or finished waiting in it.
    PastWait describe(TrackId waiter, SiteId site, Range waited, TrackId late, Nanoseconds round);

    // The late thread's own waiting until the end of a wait: all of it, and as much as it passes on to that wait.
    struct LateWaits {
        Nanoseconds total;
        double passed_on;
    };
    LateWaits late_waits(const PastWait& wait) const;

    // For the moment that lies `share` of the way back from the wait's end.
    LateActivity cause_of(const PastWait& wait, LateWaits late, double share, int depth = 0) const;

    void add(PastWait wait);

    // The thread's rank is in step with all others, as after a collective call of the whole world.
    void synchronise(TrackId track, Nanoseconds time) { synchronised_[tracks_[track].rank] = time; }

private:
    struct Thread {
        Window<PastWait> waits;
        std::array<Nanoseconds, 64> last_of_size{};  // the end of the last wait of at least each power of two
        TrackId last_late = no_track;                // it mostly waits for the same thread again
        Nanoseconds* last_met = nullptr;
    };

    Nanoseconds& last_met(TrackId waiter, TrackId late);
    Nanoseconds waited_until(TrackId track, Nanoseconds time) const;
    LateActivity activity_at(TrackId track, Nanoseconds time) const;

    const Splitter& splitter_;
    const Tracks& tracks_;
    std::vector<Thread> threads_;
    std::vector<Nanoseconds> synchronised_;               // by rank
    std::unordered_map<uint64_t, Nanoseconds> last_met_;  // when one of two ranks last waited for the other
};

}  // namespace parscope::analysis
