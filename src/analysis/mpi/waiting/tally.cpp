#include "analysis/mpi/waiting/tally.hpp"

#include <bit>
#include <utility>

namespace parscope::analysis {
namespace {

Splitting splitting_of(const format::Site& site) {
    using schema::Role;
    const std::string& name = site.function;
    if (site.role == Role::file) return Splitting::impossible;
    for (const char* synchronising :
         {"MPI_Win_start", "MPI_Win_complete", "MPI_Win_wait", "MPI_Win_test", "MPI_Win_lock", "MPI_Win_unlock",
          "MPI_Win_flush", "MPI_Buffer_detach", "MPI_Comm_disconnect"})
        if (name.starts_with(synchronising)) return Splitting::impossible;
    if (site.role == Role::poll || name == "MPI_Finalize") return Splitting::by_partners;
    if (site.role == Role::one_sided)
        return name.starts_with("MPI_Win_") ? Splitting::by_partners : Splitting::never_waits;
    const bool only_posts = (name.starts_with("MPI_I") && !name.starts_with("MPI_Intercomm")) ||
                            name.starts_with("MPI_Start") || name.starts_with("MPI_Comm_idup") ||
                            name.find("_init") != std::string::npos;
    const bool communicates = site.role == Role::point_to_point || site.role == Role::collective;
    return communicates && !only_posts ? Splitting::by_partners : Splitting::never_waits;
}

void add_weights(PathWeights& weights, const Weights& more) {
    auto place = std::ranges::lower_bound(weights, more.path, {}, &Weights::path);
    if (place == weights.end() || place->path != more.path) place = weights.insert(place, {more.path});
    place->sum += more.sum;
    place->squares += more.squares;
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

std::vector<Splitting> splitting_of_sites(const model::Code& code) {
    std::vector<Splitting> all;
    all.reserve(code.sites.size());
    for (const format::Site& site : code.sites) all.push_back(splitting_of(site));
    return all;
}

void add_samples(PathWeights& weights, std::span<const Sample> samples) {
    for (const Sample& sample : samples) {
        if (sample.in_call) continue;
        const auto weight = static_cast<double>(sample.weight);
        add_weights(weights, {sample.path, weight, weight * weight});
    }
}

void add_bucket(std::vector<Bucket>& buckets, const Bucket& more) {
    auto bucket = std::ranges::find(buckets, more.key, &Bucket::key);
    if (bucket == buckets.end()) bucket = buckets.insert(bucket, {more.key});
    bucket->calls += more.calls;
    bucket->time += more.time;
    bucket->wait += more.wait;
    bucket->gain += more.gain;
}

size_t max_causes_a_site(size_t threads) { return std::max<size_t>((1U << 20) / std::max<size_t>(threads, 1), 16); }

// Of the lesser causes that differ only in their ranks, one takes the time of all. It is drawn by lot, in proportion to
// its own, so that over many waiters each late rank still gets its share.
void merge_least_causes(SiteTally& site, size_t most) {
    using Place = std::map<Cause, double>::iterator;
    if (site.comparisons.size() > most) {
        std::vector<std::pair<double, TrackId>> waits;
        for (const auto& [late, comparison] : site.comparisons) waits.emplace_back(-comparison.waited, late);
        std::ranges::sort(waits);
        for (const auto& [waited, late] : std::span(waits).subspan(most / 2)) site.comparisons.erase(late);
    }
    if (site.causes.size() <= most) return;
    std::vector<Place> places;
    for (auto place = site.causes.begin(); place != site.causes.end(); ++place) places.push_back(place);
    std::ranges::stable_sort(places, std::greater(), [](Place place) { return place->second; });
    std::map<std::tuple<int, WaitKind, SiteId, bool>, Place> kept;
    for (Place place : std::span(places).subspan(most / 2)) {
        const Cause& cause = place->first;
        const auto [entry, is_new] =
            kept.try_emplace({cause.bucket, cause.kind, cause.doing.site, cause.doing.in_call}, place);
        if (is_new) continue;
        const double sum = entry->second->second + place->second;
        const uint64_t bits = (std::bit_cast<uint64_t>(sum) + cause.doing.witness) * 0x9e3779b97f4a7c15;
        const double lot = static_cast<double>((bits ^ bits >> 32) * 0x9e3779b97f4a7c15 >> 11) * 0x1p-53;
        if (lot * sum < place->second) std::swap(entry->second, place);
        entry->second->second = sum;
        site.causes.erase(place);
    }
}

void EdgeLimit::add(std::vector<Tally>& tallies, TrackId track, const Edge& edge) {
    constexpr size_t max_edges = 1U << 22;
    if (edge.wait < least_) return;
    tallies[track].edges.push_back(edge);
    for (count_++; count_ > max_edges;) {
        least_ *= 2;
        for (Tally& tally : tallies)
            count_ -= std::erase_if(tally.edges, [&](const Edge& each) { return each.wait < least_; });
    }
}

TallySum::TallySum(size_t threads, size_t intervals)
    : tallies(threads, {.intervals = std::vector<LoggedTime>(intervals)}), last_lags_(threads) {}

void TallySum::add(std::vector<Tally> stretch) {
    const size_t max_causes = max_causes_a_site(tallies.size());
    Range differences = model::no_range;
    for (TrackId track = 0; track < std::ssize(tallies); track++) {
        Tally& sum = tallies[track];
        Tally more = std::move(stretch[track]);
        sum.sites.merge(more.sites);
        for (auto& [site, tally] : more.sites) {
            add_site(sum.sites[site], tally);
            merge_least_causes(sum.sites[site], max_causes);
        }
        for (const Edge& edge : more.edges) edges_.add(tallies, track, edge);
        for (size_t i = 0; i < sum.intervals.size(); i++)
            sum.intervals[i] = {sum.intervals[i].time + more.intervals[i].time,
                                sum.intervals[i].wait + more.intervals[i].wait};
        sum.is_thinned |= more.is_thinned;
        sum.lag += more.lag - more.first_lag;
        const Nanoseconds difference = std::exchange(last_lags_[track], more.lag) - more.first_lag;
        if (more.has_partners) differences.widen({difference, difference});
    }
    doubt_in_lags += differences.length();
}

}  // namespace parscope::analysis
