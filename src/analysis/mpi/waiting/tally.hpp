// What the replay finds in one thread's logged calls.
#pragma once

#include "analysis/mpi/waiting/tracks.hpp"
#include "analysis/mpi/waiting/waiting.hpp"

namespace parscope::analysis {

// Calls whose partners are known, of one site and one power of two in duration. All a site's polls are one bucket.
struct Bucket {
    int key = 0;
    uint64_t calls = 0;
    double time = 0;
    double wait = 0;
    double gain = 0;  // what an ideal network would have saved the thread
};

void add_bucket(std::vector<Bucket>& buckets, const Bucket& more);

// What a late thread was doing at some moment.
struct Doing {
    static constexpr SiteId anywhere = UINT32_MAX;

    TrackId track = no_track;
    SiteId site = anywhere;  // the call that it was in, or else had last made
    SiteId next_site = 0;
    bool in_call = false;

    // The thread that waited for it directly, and where. Its samples are those to compare with.
    TrackId witness = no_track;
    SiteId witness_site = 0;

    auto operator<=>(const Doing&) const = default;
};

struct Cause {
    int bucket = 0;
    WaitKind kind = WaitKind::unknown;
    Doing doing;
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
inline constexpr Nanoseconds shortest_compared_wait = 30'000;

// Two threads' samples outside MPI, over the same stretches of time.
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

// The thread could go on at `time` because another had arrived.
struct Edge {
    Nanoseconds time = 0;
    TrackId from = no_track;
    float wait = 0;
};

struct Tally {
    std::map<SiteId, SiteTally> sites;
    std::vector<Edge> edges;
    std::vector<LoggedTime> intervals;
    Nanoseconds lag = 0;  // at the end of the range
    bool is_thinned = false;

    // In a stretch: the lag that it began with, and whether the thread's lag hung on any other's.
    Nanoseconds first_lag = 0;
    bool has_partners = false;
};

// Among thousands of ranks, each may have waited for each. These bound what is kept of that.
size_t max_causes_a_site(size_t threads);
void merge_least_causes(SiteTally& site, size_t most);

// When there are too many, those of the shortest waits go, since they move the critical path least.
class EdgeLimit {
public:
    void add(std::vector<Tally>& tallies, TrackId track, const Edge& edge);

private:
    size_t count_ = 0;
    float least_ = 1;
};

// Adds up the stretches of one world, in their order.
class TallySum {
public:
    TallySum(size_t threads, size_t intervals);

    void add(std::vector<Tally> stretch);

    std::vector<Tally> tallies;

    // A stretch finds its threads' lags anew. This is how far that has differed from where the last one left them.
    Nanoseconds doubt_in_lags = 0;

private:
    EdgeLimit edges_;
    std::vector<Nanoseconds> last_lags_;
};

// Whether a site's calls can wait for another rank, and whether the log tells how long.
enum class Splitting : uint8_t { never_waits, by_partners, impossible };
std::vector<Splitting> splitting_of_sites(const model::Code& code);

}  // namespace parscope::analysis
