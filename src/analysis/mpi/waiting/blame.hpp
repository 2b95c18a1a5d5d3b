// The pass that finds who is to blame for each wait. It picks moments in the wait at random, follows each to the start
// of its chain, and keeps the samples of the late thread and of the waiter, from which `Culprits` names the function.
#pragma once

#include <utility>

#include "analysis/mpi/waiting/chains.hpp"
#include "analysis/mpi/waiting/seeded_random.hpp"

namespace parscope::analysis {

class Blame {
public:
    // Without `reads_all_samples` it compares only those that the profile has kept.
    Blame(const Splitter& splitter, const Profile& profile, bool reads_all_samples, std::vector<Tally>& tallies);

    void pass_over(const Call& /*call*/) {}

    void take(const SplitCall& call) {
        const Arrival& arrival = call.arrival;
        if (call.is_in_range) {
            Site& site = find_or_add(threads_[call.track].sites, &Site::id, call.event.site);
            const Nanoseconds round = std::exchange(site.last_round, call.waited_until);
            if (arrival.is_known && call.wait != 0) add_wait(call, site, round);
        }
        if (arrival.kind == WaitKind::collective && arrival.part->tag >= tracks_.world.size &&
            call.event.kind == schema::EventKind::call)
            chains_.synchronise(call.track, call.waited_until);
    }

private:
    struct Site {
        SiteId id = 0;
        Nanoseconds last_round = -model::never;  // when the thread last made this call, or finished waiting in it
        Nanoseconds waited = 0;
        SiteTally* tally = nullptr;
    };

    struct Thread {
        std::vector<Site> sites;  // in order
        std::optional<std::vector<Sample>> samples;
    };

    [[gnu::noinline, gnu::flatten]] void add_wait(const SplitCall& call, Site& site, Nanoseconds round);
    [[gnu::noinline]] void compare_samples(const PastWait& wait, double time, SiteTally& site);
    std::span<const Sample> samples_in(TrackId id, Range range);

    const Splitter& splitter_;
    const Tracks& tracks_;
    const Profile& profile_;
    bool reads_all_samples_;
    std::vector<Tally>& tallies_;
    std::vector<Thread> threads_;
    Chains chains_;
    size_t max_causes_;
    int64_t max_moments_;
    SeededRandom random_;
};

}  // namespace parscope::analysis
