#include "analysis/mpi/waiting/estimate.hpp"

#include <climits>

namespace parscope::analysis {
namespace {

constexpr int in_progress = model::Counter::key_in_progress;

// All of a site's calls, by the counters.
using Exact = std::map<int, Bucket>;

std::map<SiteId, Exact> exact_of(const Run& run, const Track& track) {
    std::map<SiteId, Exact> sites;
    for (const model::Counter& counter : track.process->counters) {
        const format::Cell& cell = counter.cell;
        if (cell.thread != track.thread || !is_time_in_calls(cell.what)) continue;
        const int key = run.code.sites[cell.site].role == schema::Role::poll && cell.key != in_progress ? 0 : cell.key;
        Bucket& bucket = sites[cell.site][key];
        bucket.key = key;
        bucket.calls += counter.count;
        bucket.time += static_cast<double>(counter.time);
    }
    return sites;
}

const Bucket* nearest(const std::vector<Bucket>& buckets, int key, int reach) {
    const Bucket* found = nullptr;
    for (const Bucket& bucket : buckets) {
        const int distance = std::abs(bucket.key - key);
        if (bucket.time > 0 && distance <= reach && (found == nullptr || distance < std::abs(found->key - key)))
            found = &bucket;
    }
    return found;
}

class Estimator {
public:
    Estimator(const Run& run, const Tracks& tracks, const std::vector<Tally>& tallies, const Profile& profile,
              const WaitForGraph& wait_for_graph)
        : run_(run), tracks_(tracks), tallies_(tallies), profile_(profile) {
        for (const Tally& tally : tallies) {
            for (const auto& [site, logged] : tally.sites) {
                for (const Bucket& bucket : logged.buckets) {
                    add_bucket(by_site_[site], bucket);
                    add_bucket(by_function_[run.code.site_functions[site]], bucket);
                }
            }
        }
        for (const PendingCall& call : wait_for_graph.calls) pending_[{call.process, call.now->thread}] = &call;
    }

    // Nothing if no call like its own was logged together with its partners.
    std::optional<SiteEstimate> of(TrackId track, SiteId site, const Exact& exact) {
        static const SiteTally none;
        const auto found = tallies_[track].sites.find(site);
        const SiteTally& logged = found != tallies_[track].sites.end() ? found->second : none;
        SiteEstimate result{track, site};
        Bucket all;
        Bucket known;
        for (const auto& [key, bucket] : exact)
            if (key != in_progress) all += bucket;
        for (const Bucket& bucket : logged.buckets) known += bucket;

        // With a range, the log has the calls in progress at its end too.
        const PendingCall* pending = pending_of(track);
        const bool still_polls =
            pending != nullptr && pending->now->is_polling && pending->now->site == site && !tallies_[track].is_thinned;
        const bool has_all = known.calls >= all.calls || still_polls;
        const bool is_pending =
            exact.contains(in_progress) && (!has_all || known.time < all.time + exact.at(in_progress).time / 2);
        if (has_all) {
            const double time =
                all.time + (exact.contains(in_progress) && !is_pending ? exact.at(in_progress).time : 0);
            // The log spreads a streak's time evenly, so a range may hold more of it than the log says.
            const bool may_be_more = run_.code.sites[site].role == schema::Role::poll && !still_polls;
            const double scale = known.time > 0 ? time / (may_be_more ? known.time : std::max(known.time, time)) : 0;
            result.wait = known.wait * scale;
            result.gain = known.gain;
            for (const auto& [cause, time_of_cause] : logged.causes)
                result.causes[{cause.kind, cause.activity}] += time_of_cause * scale;
        }
        for (const auto& [key, bucket] : exact)
            if (!has_all && key != in_progress && !add_scaled(result, logged, bucket)) return std::nullopt;
        if (is_pending) add_pending(result, exact.at(in_progress).time);
        // A streak is logged when it ends, and until then only counted.
        if (still_polls && !is_pending) add_pending(result, std::max(all.time - known.time, 0.0));
        result.is_estimated = !has_all || is_pending || still_polls;
        return result;
    }

private:
    // The best evidence: this thread's calls of the same length or nearly, then other ranks', then any length.
    const Bucket* evidence(SiteId site, const SiteTally& logged, int key) {
        const std::vector<Bucket>& of_function = by_function_[run_.code.site_functions[site]];
        for (const auto& [buckets, reach] : {std::pair(&logged.buckets, 1),
                                             {&by_site_[site], 0},
                                             {&logged.buckets, INT_MAX},
                                             {&by_site_[site], INT_MAX},
                                             {&of_function, INT_MAX}})
            if (const Bucket* bucket = nearest(*buckets, key, reach)) return bucket;
        return nullptr;
    }

    bool add_scaled(SiteEstimate& result, const SiteTally& logged, const Bucket& exact) {
        const Bucket* like = evidence(result.site, logged, exact.key);
        if (like == nullptr) return false;
        // What makes one site's calls longer than its others is waiting, far more often than a slower transfer.
        const double scale = exact.time / like->time;
        const double transfers =
            like->key < exact.key ? std::min(static_cast<double>(exact.calls) / static_cast<double>(like->calls), scale)
                                  : scale;
        const double wait = std::clamp(exact.time - (like->time - like->wait) * transfers, 0.0, exact.time);
        result.wait += wait;
        result.gain += like->gain * transfers;

        int source = INT_MAX / 2;
        for (const auto& [cause, time] : logged.causes)
            if (std::abs(cause.bucket - exact.key) < std::abs(source - exact.key)) source = cause.bucket;
        double explained = 0;
        for (const auto& [cause, time] : logged.causes) explained += cause.bucket == source ? time : 0;
        for (const auto& [cause, time] : logged.causes)
            if (cause.bucket == source) result.causes[{cause.kind, cause.activity}] += wait * time / explained;
        if (explained == 0) result.causes[{}] += wait;
        return true;
    }

    const PendingCall* pending_of(TrackId track) const {
        const auto found = pending_.find({tracks_[track].process, tracks_[track].thread});
        return found == pending_.end() || found->second->waits_for->empty() ? nullptr : found->second;
    }

    TrackId late_for(const PendingCall& waiting) const {
        const bool is_one = waiting.waits_for->size() == 1 || waiting.needs_all;
        const std::vector<TrackId>& threads = tracks_.of_rank[waiting.waits_for->front()];
        return is_one && !threads.empty() ? threads.front() : no_track;
    }

    // The first thread from this one on that waits for no other. Nothing if they wait in a circle.
    std::optional<TrackId> start_of_chain(TrackId track) {
        std::vector<TrackId> passed;
        for (; track != no_track && pending_of(track) != nullptr && chain_starts_.try_emplace(track).second;
             track = late_for(*pending_of(track)))
            passed.push_back(track);
        const std::optional<TrackId> start = chain_starts_.contains(track) ? chain_starts_[track] : track;
        for (const TrackId each : passed) chain_starts_[each] = start;
        return start;
    }

    SiteId last_site_of(TrackId track) {
        const auto [known, is_new] = last_sites_.try_emplace(track, LateActivity::anywhere);
        if (is_new && profile_.weighs_time)
            if (const std::optional<Sample> last = profile_.last_of(*tracks_[track].process, tracks_[track].thread))
                known->second = last->site;
        return known->second;
    }

    // A call that has not returned has been waiting all along, if its partner has still not come.
    void add_pending(SiteEstimate& result, double time) {
        const PendingCall* call = pending_of(result.track);
        if (call == nullptr) return;
        const schema::PartKind kind = call->awaited != nullptr ? call->awaited->kind : schema::PartKind::collective;
        LateActivity activity{start_of_chain(late_for(*call)).value_or(late_for(*call))};
        if (activity.track != no_track) {
            const PendingCall* stuck = pending_of(activity.track);
            activity = stuck != nullptr ? LateActivity{activity.track, stuck->now->site, stuck->now->site, true}
                                        : LateActivity{activity.track, last_site_of(activity.track)};
        }
        activity.witness = result.track;
        activity.witness_site = result.site;
        result.wait += time;
        result.causes[{kind == schema::PartKind::receive ? WaitKind::late_sender
                       : kind == schema::PartKind::send  ? WaitKind::late_receiver
                                                         : WaitKind::collective,
                       activity}] += time;
    }

    const Run& run_;
    const Tracks& tracks_;
    const std::vector<Tally>& tallies_;
    const Profile& profile_;
    std::unordered_map<TrackId, std::optional<TrackId>> chain_starts_;
    std::unordered_map<TrackId, SiteId> last_sites_;
    std::map<SiteId, std::vector<Bucket>> by_site_;
    std::map<FunctionId, std::vector<Bucket>> by_function_;
    std::map<std::pair<const Process*, uint32_t>, const PendingCall*> pending_;
};

// The replay knows who was late for an MPI-IO call, but not how much of the delay was the file system's.
std::optional<SiteEstimate> of_file_calls(const SiteEstimate& replayed, std::span<const FileSplit* const> splits,
                                          const Exact& exact) {
    SiteEstimate result{replayed.track, replayed.site};
    for (const FileSplit* split : splits) {
        if (!split->is_known) return std::nullopt;
        result.wait += split->wait;
        result.is_estimated |= split->is_estimated;
    }
    double time = 0;
    for (const auto& [key, bucket] : exact) time += bucket.time;
    result.wait = std::min(result.wait, time);
    for (const auto& [cause, part] : replayed.causes)
        if (replayed.wait > 0) result.causes[cause] = part * result.wait / replayed.wait;
    if (result.causes.empty()) result.causes[{WaitKind::collective, {}}] = result.wait;
    return result;
}

}  // namespace

std::vector<SiteEstimate> estimate(const Run& run, const Tracks& tracks, const std::vector<Tally>& tallies,
                                   const Profile& profile, const WaitForGraph& wait_for_graph,
                                   std::span<const FileSplit> file_calls, schema::LossCounts& losses) {
    const std::vector<Splitting> splitting = splitting_of_sites(run.code);
    Estimator estimator(run, tracks, tallies, profile, wait_for_graph);
    std::map<std::tuple<const Process*, std::optional<uint32_t>, LocationId, std::string>,
             std::vector<const FileSplit*>>
        by_site;
    for (const FileSplit& split : file_calls)
        by_site[{split.process, split.calls->thread, split.calls->location, split.calls->function}].push_back(&split);
    std::vector<SiteEstimate> estimates;
    for (TrackId track = 0; track < tracks.size(); track++) {
        for (const auto& [site, exact] : exact_of(run, tracks[track])) {
            std::optional<SiteEstimate> found;
            if (!can_wait(splitting[site])) {
                found = {track, site};
            } else if (splitting[site] != Splitting::impossible) {
                found = estimator.of(track, site, exact);
            }
            const format::Site& called = run.code.sites[site];
            const auto splits =
                by_site.find({tracks[track].process, tracks[track].thread, called.location, called.function});
            if (splits != by_site.end())
                found = of_file_calls(estimator.of(track, site, exact).value_or(SiteEstimate{track, site}),
                                      splits->second, exact);
            for (const auto& [key, bucket] : exact) {
                if (!found) losses[schema::Loss::unsplit_calls] += bucket.calls;
                if (found && !can_wait(splitting[site])) found->gain += bucket.time;
            }
            if (found) estimates.push_back(std::move(*found));
        }
    }
    return estimates;
}

}  // namespace parscope::analysis
