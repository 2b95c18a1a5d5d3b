#include "analysis/mpi/waiting/chains.hpp"

#include <bit>
#include <utility>

namespace parscope::analysis {
namespace {

// A shorter wait is one of many, so the moment that was drawn for it will do, and a long chain costs nothing.
constexpr Nanoseconds min_followed_wait = 1'000'000;
constexpr int max_followed_chain = 32;

size_t size_class(Range waited) { return std::bit_width(static_cast<uint64_t>(waited.length())); }

}  // namespace

Chains::Chains(const Splitter& splitter)
    : splitter_(splitter),
      tracks_(splitter.tracks),
      threads_(tracks_.size()),
      synchronised_(tracks_.world.size, -model::never) {
    last_met_.reserve(4 * threads_.size());
    for (Thread& thread : threads_) {
        thread.waits.push({});
        thread.last_of_size.fill(-model::never);
    }
}

Nanoseconds& Chains::last_met(TrackId waiter, TrackId late) {
    Thread& thread = threads_[waiter];
    if (std::exchange(thread.last_late, late) != late) {
        const auto [low, high] = std::minmax(tracks_[waiter].rank, tracks_[late].rank);
        thread.last_met = &last_met_.try_emplace(static_cast<uint64_t>(low) << 32 | high, -model::never).first->second;
    }
    return *thread.last_met;
}

PastWait Chains::describe(TrackId waiter, SiteId site, Range waited, TrackId late, Nanoseconds round) {
    const Nanoseconds of_its_size = threads_[waiter].last_of_size[size_class(waited) - 1];
    const Nanoseconds in_step = std::max(
        {round, synchronised_[tracks_[waiter].rank], of_its_size, std::exchange(last_met(waiter, late), waited.to)});
    return {waited, waiter, site, late, std::min(in_step, waited.from)};
}

void Chains::add(PastWait wait) {
    Thread& thread = threads_[wait.waiter];
    const PastWait& last = thread.waits.back();
    std::fill_n(thread.last_of_size.begin(), size_class(wait.waited) + 1, wait.waited.to);
    // Only a callback's call lies inside another.
    if (wait.waited.from < last.waited.to) return;
    wait.total = last.total + wait.waited.length();
    thread.waits.push(wait, splitter_.history_size / 4);
}

Nanoseconds Chains::waited_until(TrackId track, Nanoseconds time) const {
    const Window<PastWait>& waits = threads_[track].waits;
    const PastWait& last = waits[waits.last_where([&](const PastWait& wait) { return wait.waited.from <= time; })];
    return last.total - last.waited.within({.from = time}).length();
}

LateActivity Chains::activity_at(TrackId track, Nanoseconds time) const {
    const History& history = splitter_.history(track);
    if (time < history.oldest().end) return {track};
    const uint64_t before = history.before(time);
    PastCall next{model::never};
    if (const PastCall* known = history.find(before + 1)) {
        next = *known;
    } else if (const format::Event* upcoming = splitter_.matcher().upcoming(track)) {
        next = {.start = upcoming->start, .site = upcoming->site, .kind = upcoming->kind};
    }
    if (next.kind == schema::EventKind::skipped) return {track};
    if (time < next.start) return {track, history.find(before)->site, next.site};
    return {track, next.site, next.site, next.kind == schema::EventKind::call};
}

Chains::LateWaits Chains::late_waits(const PastWait& wait) const {
    const Nanoseconds total = waited_until(wait.late, wait.waited.to);
    return {total, static_cast<double>(std::min(total - waited_until(wait.late, wait.in_step), wait.waited.length()))};
}

LateActivity Chains::cause_of(const PastWait& wait, LateWaits late, double share, int depth) const {
    const Window<PastWait>& waits = threads_[wait.late].waits;
    const auto length = static_cast<double>(wait.waited.length());
    const Nanoseconds total = late.total;
    double back = share * length - late.passed_on;
    if (back < 0) {
        const Nanoseconds target = total - static_cast<Nanoseconds>(share * length);
        const PastWait& earlier =
            waits[waits.last_where([&](const PastWait& each) { return each.total - each.waited.length() < target; })];
        const bool is_followed = earlier.waited.length() >= min_followed_wait && depth < max_followed_chain;
        const double within = static_cast<double>(earlier.total - target) /
                              static_cast<double>(std::max<Nanoseconds>(earlier.waited.length(), 1));
        const LateActivity cause =
            is_followed ? cause_of(earlier, late_waits(earlier), std::clamp(within, 0.0, 0.999), depth + 1)
                        : earlier.cause;
        // Where ranks take turns, a chain leads back to the waiter.
        if (cause.track != no_track && tracks_[cause.track].rank != tracks_[wait.waiter].rank) return cause;
        back = share * (length - static_cast<double>(total - waited_until(wait.late, wait.waited.from)));
    }
    // So far back in the late thread's time, its own waits left out.
    const Nanoseconds target = wait.waited.to - total - 1 - static_cast<Nanoseconds>(back);
    const PastWait& last =
        waits[waits.last_where([&](const PastWait& each) { return each.waited.to - each.total <= target; })];
    LateActivity activity = activity_at(wait.late, target + last.total);
    activity.witness = wait.waiter;
    activity.witness_site = wait.site;
    return activity;
}

}  // namespace parscope::analysis
