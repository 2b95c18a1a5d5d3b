#include "analysis/mpi/waiting/blame.hpp"

#include <mutex>

namespace parscope::analysis {
namespace {

// How long before a time slice samples are compared.
constexpr Nanoseconds look_back = 2'000'000'000;

// A wait gets a moment for every so many nanoseconds of it, and fewer once its site has had enough.
constexpr Nanoseconds moment_spacing = 100'000;
constexpr int64_t enough_moments = 2000;
constexpr int64_t max_moments = 128;
constexpr int64_t moments_for_all = 1U << 16;  // in one wait of every thread

}  // namespace

Blame::Blame(const Splitter& splitter, const Profile& profile, bool reads_all_samples, std::vector<Tally>& tallies)
    : splitter_(splitter),
      tracks_(splitter.tracks),
      profile_(profile),
      reads_all_samples_(reads_all_samples),
      tallies_(tallies),
      threads_(tallies.size()),
      chains_(splitter),
      max_causes_(max_causes_a_site(tallies.size())),
      max_moments_(std::clamp<int64_t>(moments_for_all / (tracks_.size() + 1), 2, max_moments)) {}

void Blame::add_wait(const SplitCall& call, Site& site, Nanoseconds round) {
    PastWait wait = chains_.describe(call.track, site.id, call.waited, call.arrival.track, round);
    site.waited += call.waited.length();
    const Nanoseconds spacing = std::max(moment_spacing, site.waited / enough_moments);
    const auto moments = static_cast<int>(std::clamp<int64_t>(call.waited.length() / spacing, 1, max_moments_));
    // One draw gives the moment that stands for the whole wait, and the phase of the evenly spaced others.
    const double drawn = random_.draw() * moments;
    const auto chosen = static_cast<int>(drawn);
    const Chains::LateWaits waits = chains_.late_waits(wait);
    const auto cause_at = [&](int moment) {
        return chains_.cause_of(wait, waits, (moment + (drawn - chosen)) / moments);
    };
    wait.cause = cause_at(chosen);
    if (call.is_counted) {
        if (site.tally == nullptr) site.tally = &tallies_[call.track].sites[site.id];
        SiteTally& tally = *site.tally;
        if (tally.causes.size() > 2 * max_causes_) merge_small_causes(tally, max_causes_);
        const int bucket = bucket_key(splitter_.run, tracks_[call.track], call.event);
        const double each = call.wait / moments;
        double direct = 0;  // caused by the late thread's own work
        for (int moment = 0; moment < moments; moment++) {
            const LateActivity late = moment == chosen ? wait.cause : cause_at(moment);
            tally.causes[{bucket, call.arrival.kind, late}] += each;
            if (!late.in_call && late.witness == call.track && late.track == wait.late) direct += each;
        }
        if (call.waited.length() >= min_compared_wait && 4 * direct >= each * moments)
            compare_samples(wait, direct, tally);
    }
    if (call.holds_up()) chains_.add(wait);
}

void Blame::compare_samples(const PastWait& wait, double time, SiteTally& site) {
    const auto has_samples = [&](TrackId id) { return reads_all_samples_ || profile_.keeps(*tracks_[id].process); };
    if (!profile_.weighs_time || !has_samples(wait.waiter) || !has_samples(wait.late)) return;
    Comparison& comparison = site.comparisons[wait.late];
    comparison.waited += time;
    add_samples(comparison.late, samples_in(wait.late, {wait.in_step, wait.waited.to}));
    add_samples(comparison.waiter, samples_in(wait.waiter, {wait.in_step, wait.waited.to}));
}

std::span<const Sample> Blame::samples_in(TrackId id, Range range) {
    const Track& track = tracks_[id];
    const Shift& shift = *track.shift;
    Range compared = splitter_.slice.counted;
    if (compared.from != -model::never) compared.from -= look_back;
    Thread& thread = threads_[id];
    if (!thread.samples) {
        static std::mutex one_slice_at_a_time;
        const std::lock_guard lock(one_slice_at_a_time);
        thread.samples = profile_.wall(*track.process, track.thread, shift.undone(compared));
    }
    range = range.within(compared);
    const auto time = [&](const Sample& sample) { return shift(sample.time); };
    const auto first = std::ranges::lower_bound(*thread.samples, range.from, {}, time);
    return {first, std::ranges::lower_bound(first, thread.samples->end(), range.to, {}, time)};
}

}  // namespace parscope::analysis
