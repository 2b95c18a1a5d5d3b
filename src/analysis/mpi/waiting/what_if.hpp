// The passes that replay the calls as if something were different. A thread's lag is how far it is behind where it
// would then be.
#pragma once

#include "analysis/mpi/waiting/tally.hpp"

namespace parscope::analysis {

enum class Change : uint8_t {
    ideal_network,  // it takes no time, so a call ends as soon as its last partner has come
    no_barriers     // other calls take as long to transfer as they did, and wait for whoever is late then
};

template <Change change>
class WhatIf {
public:
    WhatIf(const Splitter& splitter, std::vector<Tally>& tallies, bool is_wanted = true)
        : splitter_(splitter), tallies_(tallies), is_wanted_(is_wanted), lags_(is_wanted ? tallies.size() : 0) {
        for (Window<Nanoseconds>& lags : lags_) lags.push(0);
        for (const format::Site& site : splitter.run.code.sites)
            fates_.push_back(starts_or_ends_mpi(site.role)                 ? Fate::as_it_was
                             : !is_ideal && site.function == "MPI_Barrier" ? Fate::removed
                                                                           : Fate::replayed);
    }

    void pass_over(const Call& call) {
        if (!is_ideal && !is_wanted_) return;
        const Nanoseconds saved = is_ideal && fate_of(call) != Fate::as_it_was ? call.event.busy : Nanoseconds(0);
        set_lag(call, call.event.kind == schema::EventKind::skipped ? common_lag_ : lags_[call.track].back() + saved);
    }

    void take(const SplitCall& call) {
        if (!is_ideal && !is_wanted_) return;
        gain_ = call.event.busy;
        if (call.event.kind == schema::EventKind::polls) return;  // `pass_over` has added it
        const Nanoseconds before = lags_[call.track].back();
        const Nanoseconds arrival = changed_arrival(call.arrival);
        const Nanoseconds kept = is_ideal ? Nanoseconds(0) : call.event.end - call.waited_until;
        const Fate fate = call.can_be_split ? fate_of(call) : Fate::as_it_was;
        Nanoseconds lag = fate == Fate::as_it_was ? before
                          : fate == Fate::removed ? before + call.event.busy
                                                  : std::min(before + call.event.busy, call.event.end - arrival) - kept;
        if (!call.arrival.is_known && call.can_be_split && splitter_.is_thinned(call.track)) lag = common_lag_;
        if (call.arrival.finishes_something()) {
            common_lag_ = lag;
            tallies_[call.track].has_partners = splitter_.is_counting();
        }
        gain_ = lag - before;
        set_lag(call, lag);
    }

    // By how much the call that it took last has added to its thread's lag.
    Nanoseconds gain() const { return gain_; }

private:
    enum class Fate : uint8_t { replayed, as_it_was, removed };
    static constexpr bool is_ideal = change == Change::ideal_network;

    Fate fate_of(const Call& call) const {
        return call.event.end <= splitter_.tracks[call.track].range.from ? Fate::as_it_was : fates_[call.event.site];
    }

    Nanoseconds changed_time(Partner partner) const {
        return partner.time - lags_[partner.track][splitter_.history(partner.track).before(partner.time)];
    }

    Nanoseconds changed_arrival(const Arrival& arrival) const {
        Nanoseconds latest = -model::never;
        for (const Partner& partner : arrival.partners) latest = std::max(latest, changed_time(partner));
        for (const auto& [collective, entered] : arrival.all_members) {
            Collective::Replayed& known = collective->replayed[static_cast<size_t>(change)];
            if (known.entries == 0 || known.entries > entered) known = {0, -model::never};
            for (; known.entries < entered; known.entries++) {
                const Collective::Member& member = collective->entries[known.entries];
                known.latest = std::max(known.latest, changed_time({member.time, member.track}));
            }
            latest = std::max(latest, known.latest);
        }
        return latest;
    }

    void set_lag(const Call& call, Nanoseconds lag) {
        lags_[call.track].push(lag, splitter_.history_size);
        if (call.event.end > splitter_.tracks[call.track].range.to) return;
        Lag& own = is_ideal ? tallies_[call.track].on_ideal_network : tallies_[call.track].without_barriers;
        own.last = lag;
        if (!splitter_.is_counting()) own.first = lag;
    }

    const Splitter& splitter_;
    std::vector<Tally>& tallies_;
    bool is_wanted_;
    std::vector<Fate> fates_;                // by site
    std::vector<Window<Nanoseconds>> lags_;  // by track, after each call of its history
    Nanoseconds gain_ = 0;

    // Across calls that were not logged, a thread is taken to have kept step with the others.
    Nanoseconds common_lag_ = 0;
};

using IdealNetwork = WhatIf<Change::ideal_network>;

// Whether a world has enough barriers for a replay without them to be of use. Its first rank stands for all.
inline bool has_many_barriers(const Run& run, const Tracks& tracks) {
    uint64_t calls = 0;
    if (tracks.all.empty()) return false;
    for (const model::Counter& counter : tracks.all.front().process->counters)
        if (is_mpi_time(run, counter) && run.code.sites[counter.cell.site].function == "MPI_Barrier")
            calls += counter.count;
    return calls >= 10;
}

}  // namespace parscope::analysis
