// The pass that replays the calls on a network that takes no time. There a call ends as soon as its last partner has
// come. A thread's lag is how far it is behind where it would be on such a network.
#pragma once

#include "analysis/mpi/waiting/split.hpp"
#include "analysis/mpi/waiting/tally.hpp"

namespace parscope::analysis {

class IdealNetwork {
public:
    IdealNetwork(const Splitter& splitter, std::vector<Tally>& tallies);

    void pass_over(const Call& call);
    void take(const SplitCall& call);

    // By how much the call that it took last has added to its thread's lag.
    Nanoseconds gain() const { return gain_; }

private:
    bool takes_real_time(const Call& call) const;
    Nanoseconds ideal_time(TrackId track, Nanoseconds time) const;
    Nanoseconds ideal_arrival(const Arrival& arrival) const;
    void set_lag(const Call& call, Nanoseconds lag);

    const Splitter& splitter_;
    std::vector<Tally>& tallies_;
    std::vector<uint8_t> is_site_real_;      // its calls take as long as they did
    std::vector<Window<Nanoseconds>> lags_;  // by track, after each call of its history
    Nanoseconds gain_ = 0;

    // Across calls that were not logged, a thread is taken to have kept step with the others.
    Nanoseconds common_lag_ = 0;
};

}  // namespace parscope::analysis
