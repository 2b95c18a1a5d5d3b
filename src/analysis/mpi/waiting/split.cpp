#include "analysis/mpi/waiting/split.hpp"

#include <bit>

namespace parscope::analysis {
namespace {

constexpr size_t history_for_all = 1U << 21;

}  // namespace

Splitter::Splitter(const Run& its_run, const Tracks& its_tracks, const TimeSlice& its_slice)
    : run(its_run),
      tracks(its_tracks),
      slice(its_slice),
      splitting(splitting_of_sites(run.code)),
      history_size(std::bit_floor(std::clamp<size_t>(history_for_all / (tracks.size() + 1), 64, 1U << 16))),
      matcher_(run, tracks, slice),
      histories_(tracks.size(), History(history_size)),
      arrivals_(tracks, matcher_, histories_, splitting, slice.read.from),
      threads_(tracks.size()) {
    for (const Track& track : tracks.all) {
        if (!track.process->periods) break;
        std::vector<Range> periods = track.process->periods->all();
        for (Range& period : periods) period = (*track.shift)(period);
        selected_.emplace_back(std::move(periods)).site_shares = track.process->periods->site_shares;
    }
}

// When too many are open, a new streak is joined to the last one of its site.
void Splitter::open_streak(const Call& streak) {
    constexpr size_t max_open = 32;
    const format::Event& event = streak.event;
    std::vector<Call>& open = threads_[streak.track].streaks;
    const auto same =
        std::find_if(open.rbegin(), open.rend(), [&](const Call& each) { return each.event.site == event.site; });
    if (open.size() < max_open || same == open.rend()) return open.push_back(streak);
    same->event.end = event.end;
    same->event.busy += event.busy;
    same->event.calls += event.calls;
}

void Splitter::note_skipped(const Call& skipped) {
    const Range time{skipped.event.start, skipped.event.end + 1};
    threads_[skipped.track].is_thinned |= time.within(tracks[skipped.track].range).length() > 0 && is_in_range(skipped);
    arrivals_.is_any_thinned = true;
}

schema::LossCounts Splitter::losses() const {
    schema::LossCounts all = arrivals_.losses;
    all[schema::Loss::damaged_blocks] = matcher_.damaged_blocks();
    return all;
}

}  // namespace parscope::analysis
