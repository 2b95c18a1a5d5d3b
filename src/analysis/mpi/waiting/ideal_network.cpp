#include "analysis/mpi/waiting/ideal_network.hpp"

namespace parscope::analysis {

IdealNetwork::IdealNetwork(const Splitter& splitter, std::vector<Tally>& tallies)
    : splitter_(splitter), tallies_(tallies), lags_(tallies.size()) {
    for (Window<Nanoseconds>& lags : lags_) lags.push(0);
    for (size_t site = 0; site < splitter.splitting.size(); site++)
        is_site_real_.push_back(splitter.splitting[site] == Splitting::impossible ||
                                starts_or_ends_mpi(splitter.run.code.sites[site].role));
}

inline bool IdealNetwork::takes_real_time(const Call& call) const {
    return is_site_real_[call.event.site] != 0 || call.event.end <= splitter_.tracks[call.track].range.from;
}

inline Nanoseconds IdealNetwork::ideal_time(TrackId track, Nanoseconds time) const {
    return time - lags_[track][splitter_.history(track).before(time)];
}

inline Nanoseconds IdealNetwork::ideal_arrival(const Arrival& arrival) const {
    Nanoseconds latest = -model::never;
    for (const Partner& partner : arrival.partners) latest = std::max(latest, ideal_time(partner.track, partner.time));
    for (const auto& [collective, entered] : arrival.all_members) {
        if (collective->replayed == 0 || collective->replayed > entered) {
            collective->replayed = 0;
            collective->ideal = -model::never;
        }
        for (; collective->replayed < entered; collective->replayed++) {
            const Collective::Member& member = collective->entries[collective->replayed];
            collective->ideal = std::max(collective->ideal, ideal_time(member.track, member.time));
        }
        latest = std::max(latest, collective->ideal);
    }
    return latest;
}

inline void IdealNetwork::set_lag(const Call& call, Nanoseconds lag) {
    lags_[call.track].push(lag, splitter_.history_size);
    if (call.event.end > splitter_.tracks[call.track].range.to) return;
    tallies_[call.track].lag = lag;
    if (!splitter_.is_counting()) tallies_[call.track].first_lag = lag;
}

void IdealNetwork::pass_over(const Call& call) {
    if (call.event.kind == schema::EventKind::skipped) return set_lag(call, common_lag_);
    const Nanoseconds lag = lags_[call.track].back();
    set_lag(call, takes_real_time(call) ? lag : lag + call.event.busy);
}

void IdealNetwork::take(const SplitCall& call) {
    gain_ = call.event.busy;
    if (call.event.kind == schema::EventKind::polls) return;  // `pass_over` has added it
    const Nanoseconds before = lags_[call.track].back();
    const Nanoseconds arrival = ideal_arrival(call.arrival);
    Nanoseconds lag = takes_real_time(call) ? before : std::min(before + call.event.busy, call.event.end - arrival);
    if (!call.arrival.is_known && splitter_.is_thinned(call.track)) lag = common_lag_;
    if (call.arrival.finishes_something()) {
        common_lag_ = lag;
        tallies_[call.track].has_partners = splitter_.is_counting();
    }
    gain_ = lag - before;
    set_lag(call, lag);
}

}  // namespace parscope::analysis
