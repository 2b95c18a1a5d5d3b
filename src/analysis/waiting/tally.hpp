// What the replay finds in one thread's logged calls.
#pragma once

#include "analysis/waiting/tracks.hpp"
#include "analysis/waiting/waiting.hpp"

namespace parscope::analysis {

// Calls whose partners are known, of one site and one power of two in duration. All a site's polls are one bucket.
struct Bucket {
    int key = 0;
    uint64_t calls = 0;
    double time = 0;
    double wait = 0;
    double gain = 0;  // what an ideal network would have saved the thread
};

// What a late thread was doing at some moment.
struct Doing {
    static constexpr model::SiteId anywhere = UINT32_MAX;

    TrackId track = no_track;
    model::SiteId site = anywhere;  // the call that it was in, or else had last made
    model::SiteId next_site = 0;
    bool in_call = false;

    // The thread that waited for it directly, and where. Its samples are those to compare with.
    TrackId witness = no_track;
    model::SiteId witness_site = 0;

    auto operator<=>(const Doing&) const = default;
};

struct Cause {
    int bucket = 0;
    WaitKind kind = WaitKind::unknown;
    Doing doing;
    auto operator<=>(const Cause&) const = default;
};

struct Weights {
    double sum = 0;
    double squares = 0;
};
using PathWeights = std::unordered_map<PathId, Weights>;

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
    Nanoseconds last_round = -model::never;
    Nanoseconds waited = 0;
    uint64_t polls = 0;  // that failed, and the time between them
    Nanoseconds between_polls = 0;
};

// The thread could go on at `time` because another had arrived.
struct Edge {
    Nanoseconds time = 0;
    TrackId from = no_track;
    float wait = 0;
};

struct Tally {
    std::vector<Sample> samples;  // on the common clock
    std::unordered_map<model::SiteId, SiteTally> sites;
    std::vector<Edge> edges;
    std::vector<LoggedTime> intervals;
    Nanoseconds lag = 0;  // at the end of the range
    bool is_thinned = false;
};

// Whether a site's calls can wait for another rank, and whether the log tells how long.
enum class Splitting : uint8_t { never_waits, by_partners, impossible };
std::vector<Splitting> splitting_of_sites(const model::Code& code);

void add_samples(PathWeights& weights, std::span<const Sample> samples, model::SiteId after = Doing::anywhere);

}  // namespace parscope::analysis
