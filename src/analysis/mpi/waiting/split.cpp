#include "analysis/mpi/waiting/split.hpp"

#include <bit>

#include "analysis/mpi/wait_for_graph.hpp"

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
    if (site.role == Role::poll || is_finalize(site)) return Splitting::by_partners;
    if (site.role == Role::one_sided)
        return name.starts_with("MPI_Win_") ? Splitting::by_partners : Splitting::never_waits;
    const bool only_posts = (name.starts_with("MPI_I") && !name.starts_with("MPI_Intercomm")) ||
                            name.starts_with("MPI_Start") || name.starts_with("MPI_Comm_idup") ||
                            name.find("_init") != std::string::npos;
    const bool communicates = site.role == Role::point_to_point || site.role == Role::collective;
    return communicates && !only_posts ? Splitting::by_partners : Splitting::never_waits;
}

constexpr size_t history_for_all = 1U << 21;

}  // namespace

std::vector<Splitting> splitting_of_sites(const model::Code& code) {
    std::vector<Splitting> all(code.sites.size());
    std::ranges::transform(code.sites, all.begin(), splitting_of);
    return all;
}

Splitter::Splitter(const Run& its_run, const Tracks& its_tracks, const TimeSlice& its_slice)
    : run(its_run),
      tracks(its_tracks),
      slice(its_slice),
      splitting(splitting_of_sites(run.code)),
      history_size(std::bit_floor(std::clamp<size_t>(history_for_all / (tracks.size() + 1), 64, 1U << 16))),
      matcher_(run, tracks, slice),
      histories_(tracks.size(), History(history_size)),
      arrivals_(tracks, matcher_, histories_, slice.read.from),
      threads_(tracks.size()) {}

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
    threads_[skipped.track].is_thinned |= time.within(tracks[skipped.track].range).length() > 0;
    arrivals_.is_any_thinned = true;
}

schema::LossCounts Splitter::losses() const {
    schema::LossCounts all = arrivals_.losses;
    all[schema::Loss::damaged_blocks] = matcher_.damaged_blocks();
    return all;
}

}  // namespace parscope::analysis
