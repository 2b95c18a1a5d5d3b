#include "analysis/mpi/waiting/tally.hpp"

#include <bit>
#include <utility>

namespace parscope::analysis {
namespace {

void add_weights(PathWeights& weights, const Weights& more) {
    Weights& own = find_or_add(weights, &Weights::path, more.path);
    own.sum += more.sum;
    own.squares += more.squares;
}

void add_site(SiteTally& sum, const SiteTally& more) {
    for (const Bucket& bucket : more.buckets) add_bucket(sum.buckets, bucket);
    for (const auto& [cause, time] : more.causes) sum.causes[cause] += time;
    for (const auto& [late, comparison] : more.comparisons) {
        Comparison& both = sum.comparisons[late];
        for (const Weights& weights : comparison.late) add_weights(both.late, weights);
        for (const Weights& weights : comparison.waiter) add_weights(both.waiter, weights);
        both.waited += comparison.waited;
    }
    sum.polls += more.polls;
    sum.between_polls += more.between_polls;
}

}  // namespace

void add_samples(PathWeights& weights, std::span<const Sample> samples) {
    for (const Sample& sample : samples) {
        if (sample.in_call) continue;
        const auto weight = static_cast<double>(sample.weight);
        // A long call that blocked was timed, and is no more a matter of chance than a short one.
        add_weights(weights, {sample.path, weight, weight * (sample.is_off_cpu ? std::min(weight, 1e6) : weight)});
    }
}

size_t max_causes_a_site(size_t threads) { return std::max<size_t>((1U << 20) / std::max<size_t>(threads, 1), 16); }

// Small causes that differ only in their ranks are merged into one of them. That is chosen at random, in proportion to
// its time, so that over many waiters each late rank still gets its share.
void merge_small_causes(SiteTally& site, size_t max_causes) {
    using Place = std::map<Cause, double>::iterator;
    if (site.comparisons.size() > max_causes) {
        std::vector<std::pair<double, TrackId>> waits;
        for (const auto& [late, comparison] : site.comparisons) waits.emplace_back(-comparison.waited, late);
        std::ranges::sort(waits);
        for (const auto& [waited, late] : std::span(waits).subspan(max_causes / 2)) site.comparisons.erase(late);
    }
    if (site.causes.size() <= max_causes) return;
    std::vector<Place> places;
    for (auto place = site.causes.begin(); place != site.causes.end(); ++place) places.push_back(place);
    std::ranges::stable_sort(places, std::greater(), [](Place place) { return place->second; });
    std::map<std::tuple<int, WaitKind, SiteId, bool>, Place> kept;
    for (Place place : std::span(places).subspan(max_causes / 2)) {
        const Cause& cause = place->first;
        const auto [entry, is_new] =
            kept.try_emplace({cause.bucket, cause.kind, cause.activity.site, cause.activity.in_call}, place);
        if (is_new) continue;
        const double sum = entry->second->second + place->second;
        const uint64_t bits = (std::bit_cast<uint64_t>(sum) + cause.activity.witness) * 0x9e3779b97f4a7c15;
        const double drawn = static_cast<double>((bits ^ bits >> 32) * 0x9e3779b97f4a7c15 >> 11) * 0x1p-53;
        if (drawn * sum < place->second) std::swap(entry->second, place);
        entry->second->second = sum;
        site.causes.erase(place);
    }
}

SliceSum::SliceSum(size_t threads, size_t intervals)
    : SliceResult{{threads, {.intervals = std::vector<LoggedTime>(intervals)}}, PathEdges(threads)},
      last_lags_(threads) {}

void SliceSum::add(SliceResult slice) {
    losses += slice.losses;
    const size_t max_causes = max_causes_a_site(tallies.size());
    Range differences = model::no_range;
    for (TrackId track = 0; track < std::ssize(tallies); track++) {
        Tally& sum = tallies[track];
        Tally more = std::move(slice.tallies[track]);
        sum.sites.merge(more.sites);
        for (auto& [site, tally] : more.sites) {
            add_site(sum.sites[site], tally);
            merge_small_causes(sum.sites[site], max_causes);
        }
        for (const PathEdges::Edge& edge : std::exchange(slice.edges.by_track[track], {})) edges.add(track, edge);
        for (size_t i = 0; i < sum.intervals.size(); i++) sum.intervals[i] += more.intervals[i];
        sum.is_thinned |= more.is_thinned;
        const Lag lag = more.on_ideal_network;
        sum.on_ideal_network.last += lag.last - lag.first;
        sum.without_barriers.last += more.without_barriers.last - more.without_barriers.first;
        const Nanoseconds difference = std::exchange(last_lags_[track], lag.last) - lag.first;
        if (more.has_partners) differences.widen({difference, difference});
    }
    doubt_in_lags += differences.length();
}

}  // namespace parscope::analysis
