// The pass that replays the calls on a network that takes no time. There a call ends as soon as its last partner has
// come. A thread's lag is how far it is behind where it would be on such a network.
#pragma once

#include "analysis/mpi/waiting/tally.hpp"

namespace parscope::analysis {

class IdealNetwork {
public:
    IdealNetwork(const Splitter& splitter, std::vector<Tally>& tallies)
        : splitter_(splitter), tallies_(tallies), lags_(tallies.size()) {
        for (Window<Nanoseconds>& lags : lags_) lags.push(0);
        for (const format::Site& site : splitter.run.code.sites) is_site_real_.push_back(starts_or_ends_mpi(site.role));
    }

    void pass_over(const Call& call) {
        const Nanoseconds lag = lags_[call.track].back() + (takes_real_time(call) ? Nanoseconds(0) : call.event.busy);
        set_lag(call, call.event.kind == schema::EventKind::skipped ? common_lag_ : lag);
    }

    void take(const SplitCall& call) {
        gain_ = call.event.busy;
        if (call.event.kind == schema::EventKind::polls) return;  // `pass_over` has added it
        const Nanoseconds before = lags_[call.track].back();
        const Nanoseconds arrival = ideal_arrival(call.arrival);
        const bool is_real = !call.can_be_split || takes_real_time(call);
        Nanoseconds lag = is_real ? before : std::min(before + call.event.busy, call.event.end - arrival);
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
    bool takes_real_time(const Call& call) const {
        return is_site_real_[call.event.site] != 0 || call.event.end <= splitter_.tracks[call.track].range.from;
    }

    Nanoseconds ideal_time(Partner partner) const {
        return partner.time - lags_[partner.track][splitter_.history(partner.track).before(partner.time)];
    }

    Nanoseconds ideal_arrival(const Arrival& arrival) const {
        Nanoseconds latest = -model::never;
        for (const Partner& partner : arrival.partners) latest = std::max(latest, ideal_time(partner));
        for (const auto& [collective, entered] : arrival.all_members) {
            if (collective->replayed == 0 || collective->replayed > entered) {
                collective->replayed = 0;
                collective->ideal = -model::never;
            }
            for (; collective->replayed < entered; collective->replayed++) {
                const Collective::Member& member = collective->entries[collective->replayed];
                collective->ideal = std::max(collective->ideal, ideal_time({member.time, member.track}));
            }
            latest = std::max(latest, collective->ideal);
        }
        return latest;
    }

    void set_lag(const Call& call, Nanoseconds lag) {
        lags_[call.track].push(lag, splitter_.history_size);
        if (call.event.end > splitter_.tracks[call.track].range.to) return;
        tallies_[call.track].lag = lag;
        if (!splitter_.is_counting()) tallies_[call.track].first_lag = lag;
    }

    const Splitter& splitter_;
    std::vector<Tally>& tallies_;
    std::vector<uint8_t> is_site_real_;      // its calls take as long as they did
    std::vector<Window<Nanoseconds>> lags_;  // by track, after each call of its history
    Nanoseconds gain_ = 0;

    // Across calls that were not logged, a thread is taken to have kept step with the others.
    Nanoseconds common_lag_ = 0;
};

}  // namespace parscope::analysis
