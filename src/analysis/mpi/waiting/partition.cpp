#include "analysis/mpi/waiting/partition.hpp"

#include <mutex>

#include "analysis/mpi/cache/results.hpp"
#include "analysis/mpi/waiting/alignment.hpp"
#include "analysis/mpi/waiting/blame.hpp"
#include "analysis/mpi/waiting/intervals.hpp"
#include "analysis/mpi/waiting/site_totals.hpp"
#include "analysis/parallel.hpp"
#include "error/error.hpp"

namespace parscope::analysis {
namespace {

// A slice has some state for every thread, so with very many there is room for only one at a time.
constexpr size_t max_parallel_threads = 4096;

// Has `make` turn each of some slices, or what another process has made of it, into a result, and `add` take the
// results in their order.
template <class Result, class Make, class Add>
void add_up(size_t first, size_t end, bool is_parallel, const Workers& workers, const Make& make, const Add& add) {
    std::mutex mutex;
    std::map<size_t, Result> early;
    size_t added = 0;
    parallel_for(end - first, is_parallel && !workers.are_others ? usable_cores() : 1, [&](size_t number) {
        std::unique_lock lock(mutex);
        const std::optional<std::string> bytes = workers.fetch(first + number);
        lock.unlock();
        Result result = make(first + number, bytes);
        lock.lock();
        early.emplace(number, std::move(result));
        for (; early.contains(added); added++) add(std::move(early.extract(added).mapped()));
    });
}

}  // namespace

Partition::Partition(const Run& analysed, const Profile& its_profile, Plan its_plan, Workers workers)
    : run(analysed),
      profile(its_profile),
      plan(std::move(its_plan)),
      workers_(std::move(workers)),
      first_guess_(first_guess_of_clocks(analysed)) {}

void Partition::begin(Round round) {
    round_ = std::move(round);
    if (round_.is_replay) precedences_.clear();
    workers_.announce(cache::pack(round_, run));
}

Bounds Partition::bounds_of(size_t slice) {
    constexpr size_t max_kept = 1U << 23;
    static std::mutex for_kept;
    std::unique_lock lock(for_kept);
    const auto known = precedences_.find(slice);
    const Precedences* const kept = known != precedences_.end() ? &known->second : nullptr;
    lock.unlock();
    if (kept != nullptr) return kept->bounds(round_.shifts);
    const TimeSlice& part = plan.slices[slice];
    Precedences read(run, Tracks(run.worlds[part.world], first_guess_), part);
    Bounds bounds = read.bounds(round_.shifts);
    lock.lock();
    if (kept_precedences_ < max_kept) {
        kept_precedences_ += read.size();
        precedences_.emplace(slice, std::move(read));
    }
    return bounds;
}

SliceResult Partition::result_of(size_t slice, const Tracks& tracks) const {
    SliceResult result{std::vector<Tally>(tracks.size()), PathEdges(tracks.size())};
    Splitter splitter(run, tracks, plan.slices[slice]);
    IdealNetwork ideal_network(splitter, result.tallies);
    WhatIf<Change::no_barriers> no_barriers(splitter, result.tallies, has_many_barriers(run, tracks));
    SiteTotals site_totals{splitter, ideal_network, result.tallies};
    IntervalTimes intervals(splitter, round_.interval_ends, result.tallies);
    Blame blame(splitter, profile, plan.unread_events == 0, result.tallies);
    splitter.feed(ideal_network, no_barriers, site_totals, intervals, blame, result.edges);
    for (TrackId id = 0; id < tracks.size(); id++) result.tallies[id].is_thinned = splitter.is_thinned(id);
    result.losses = splitter.losses();
    return result;
}

Alignment Partition::align() {
    return align_clocks(run, [&](const std::vector<Shift>& shifts) {
        begin({false, shifts});
        Bounds all;
        const auto make = [&](size_t slice, const std::optional<std::string>& bytes) {
            std::optional<Bounds> bounds = bytes ? cache::unpack_bounds(*bytes, run) : std::nullopt;
            return bounds ? std::move(*bounds) : bounds_of(slice);
        };
        add_up<Bounds>(0, plan.slices.size(), run.processes.size() <= max_parallel_threads, workers_, make,
                       [&](const Bounds& bounds) { add_bounds(all, bounds, shifts); });
        return all;
    });
}

void Partition::begin_replay(const std::vector<Shift>& shifts, const std::vector<Nanoseconds>& interval_ends) {
    begin({true, shifts, interval_ends});
    next_slice_ = 0;
}

SliceSum Partition::replay(size_t world, const Tracks& tracks) {
    const size_t intervals = round_.interval_ends.size();
    SliceSum sum(tracks.size(), intervals);
    const size_t first = next_slice_;
    while (next_slice_ < plan.slices.size() && plan.slices[next_slice_].world == world) next_slice_++;
    const bool is_parallel = next_slice_ > first + 1 && profile.is_whole && tracks.all.size() <= max_parallel_threads;
    // The profile numbers the paths of blocking calls as it meets them, and that must not be left to chance.
    if (is_parallel)
        for (const Track& track : tracks.all) profile.off_cpu(*track.process, track.thread);
    const auto make = [&](size_t slice, const std::optional<std::string>& bytes) {
        std::optional<SliceResult> result =
            bytes ? cache::unpack_slice(*bytes, run, profile, tracks.size(), intervals) : std::nullopt;
        return result ? std::move(*result) : result_of(slice, tracks);
    };
    add_up<SliceResult>(first, next_slice_, is_parallel, workers_, make,
                        [&](SliceResult result) { sum.add(std::move(result)); });
    for (Tally& tally : sum.tallies) tally.is_thinned |= plan.unread_events != 0;
    return sum;
}

bool Partition::join(const std::string& announcement) {
    std::optional<Round> round = cache::unpack_round(announcement, run);
    if (!round) throw Error("the first process of the analysis asks for what this one does not understand");
    begin(std::move(*round));
    return round_.is_replay;
}

std::string Partition::analyse(size_t slice) {
    if (!round_.is_replay) return cache::pack(bounds_of(slice), run);
    return cache::pack(result_of(slice, Tracks(run.worlds[plan.slices[slice].world], round_.shifts)), run, profile);
}

}  // namespace parscope::analysis
