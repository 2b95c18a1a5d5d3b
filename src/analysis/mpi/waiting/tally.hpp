// What the passes find in one thread's logged calls.
#pragma once

#include "analysis/mpi/waiting/path_edges.hpp"
#include "analysis/mpi/waiting/waiting.hpp"

namespace parscope::analysis {

// Calls whose partners are known, of one site and one power of two in duration. All a site's polls are one bucket.
struct Bucket {
    int key = 0;
    uint64_t calls = 0;
    double time = 0;
    double wait = 0;
    double gain = 0;  // what an ideal network would have saved the thread

    void operator+=(const Bucket& more) {
        calls += more.calls;
        time += more.time;
        wait += more.wait;
        gain += more.gain;
    }
};

// That of the counter which holds the same call.
inline int bucket_key(const Run& run, const Track& track, const format::Event& event) {
    if (run.code.sites[event.site].role == schema::Role::poll) return 0;
    const auto ticks = static_cast<int64_t>(static_cast<double>(event.busy) * track.ticks_a_nanosecond);
    return schema::duration_key(Ticks(ticks));
}

inline void add_bucket(std::vector<Bucket>& buckets, const Bucket& more) {
    auto bucket = std::ranges::find(buckets, more.key, &Bucket::key);
    if (bucket == buckets.end()) bucket = buckets.insert(bucket, {more.key});
    *bucket += more;
}

// What a late thread was doing at some moment.
struct LateActivity {
    static constexpr SiteId anywhere = UINT32_MAX;

    TrackId track = no_track;
    SiteId site = anywhere;  // the call that it was in, or else had last made
    SiteId next_site = 0;
    bool in_call = false;

    // The witness is the thread that waited for it directly. Its samples are those to compare with.
    TrackId witness = no_track;
    SiteId witness_site = 0;

    auto operator<=>(const LateActivity&) const = default;
};

struct Cause {
    int bucket = 0;
    WaitKind kind = WaitKind::unknown;
    LateActivity activity;
    auto operator<=>(const Cause&) const = default;
};

struct Weights {
    PathId path = 0;
    double sum = 0;
    double squares = 0;
};
using PathWeights = std::vector<Weights>;  // in the order of their paths

// Those outside MPI.
void add_samples(PathWeights& weights, std::span<const Sample> samples);

// Shorter waits are often made by the samples themselves.
inline constexpr Nanoseconds min_compared_wait = 30'000;

// Two threads' samples outside MPI, over the same periods.
struct Comparison {
    PathWeights late;
    PathWeights waiter;
    double waited = 0;
};

struct SiteTally {
    std::vector<Bucket> buckets;
    std::map<Cause, double> causes;
    std::map<TrackId, Comparison> comparisons;  // by the late thread, up to each arrival
    uint64_t polls = 0;                         // that failed, and the time between them
    Nanoseconds between_polls = 0;
};

// See what_if.hpp.
struct Lag {
    Nanoseconds first = 0;  // that a time slice began with
    Nanoseconds last = 0;   // at the end of the range
};

struct Tally {
    std::map<SiteId, SiteTally> sites;
    std::vector<LoggedTime> intervals;
    Lag on_ideal_network;
    Lag without_barriers;
    bool is_thinned = false;
    bool has_partners = false;  // in one time slice, the thread's lag depended on another's
};

// Among thousands of ranks, each may have waited for each. These bound what is kept of that.
size_t max_causes_a_site(size_t threads);
void merge_small_causes(SiteTally& site, size_t max_causes);

// What the passes find in one time slice of a world's log.
struct SliceResult {
    std::vector<Tally> tallies;  // by track
    PathEdges edges;
    schema::LossCounts losses;
};

// Adds up the time slices of one world, in their order.
class SliceSum : public SliceResult {
public:
    SliceSum(size_t threads, size_t intervals);

    void add(SliceResult slice);

    // Each slice finds its threads' lags anew. This is how far they have differed from where the last one left them.
    Nanoseconds doubt_in_lags = 0;

private:
    std::vector<Nanoseconds> last_lags_;
};

}  // namespace parscope::analysis
