#include "analysis/mpi/waiting/partition.hpp"

#include "analysis/mpi/cache/results.hpp"
#include "analysis/mpi/waiting/alignment.hpp"
#include "analysis/mpi/waiting/replay.hpp"
#include "error/error.hpp"

namespace parscope::analysis {

Division::Division(const Run& analysed, const Profile& its_profile, Plan its_plan, const Team* team)
    : run(analysed),
      profile(its_profile),
      plan(std::move(its_plan)),
      team_(team),
      first_guess_(first_guess_of_clocks(analysed)) {}

void Division::begin(Pass pass) {
    pass_ = std::move(pass);
    if (pass_.is_replay) precedences_.clear();
    if (team_ != nullptr) team_->announce(stored::pack(pass_, run));
}

Bounds Division::bounds_of(size_t stretch) {
    constexpr size_t max_kept = 1U << 23;
    if (const auto known = precedences_.find(stretch); known != precedences_.end())
        return known->second.bounds(pass_.shifts);
    const Stretch& part = plan.stretches[stretch];
    Precedences read(run, Tracks(run.worlds[part.world], first_guess_), part);
    Bounds bounds = read.bounds(pass_.shifts);
    if (kept_precedences_ < max_kept) {
        kept_precedences_ += read.size();
        precedences_.emplace(stretch, std::move(read));
    }
    return bounds;
}

std::vector<Tally> Division::tallies_of(size_t stretch, const Tracks& tracks, Losses& losses) const {
    return analysis::replay({.run = run,
                             .tracks = tracks,
                             .profile = &profile,
                             .interval_ends = pass_.interval_ends,
                             .stretch = plan.stretches[stretch],
                             .reads_all_samples = plan.unread_events == 0},
                            losses);
}

Alignment Division::align() {
    return align_clocks(run, [&](const std::vector<Shift>& shifts) {
        begin({false, shifts});
        Bounds all;
        for (size_t stretch = 0; stretch < plan.stretches.size(); stretch++) {
            const std::optional<std::string> bytes = team_ != nullptr ? team_->fetch(stretch) : std::nullopt;
            const std::optional<Bounds> bounds = bytes ? stored::unpack_bounds(*bytes, run) : std::nullopt;
            add_bounds(all, bounds ? *bounds : bounds_of(stretch), shifts);
        }
        return all;
    });
}

void Division::begin_replay(const std::vector<Shift>& shifts, const std::vector<Nanoseconds>& interval_ends) {
    begin({true, shifts, interval_ends});
    next_stretch_ = 0;
}

TallySum Division::replay(size_t world, const Tracks& tracks, Losses& losses) {
    const size_t intervals = pass_.interval_ends.size();
    TallySum sum(tracks.size(), intervals);
    for (; next_stretch_ < plan.stretches.size() && plan.stretches[next_stretch_].world == world; next_stretch_++) {
        const std::optional<std::string> bytes = team_ != nullptr ? team_->fetch(next_stretch_) : std::nullopt;
        std::optional<stored::Replayed> replayed =
            bytes ? stored::unpack_replayed(*bytes, run, profile, tracks.size(), intervals) : std::nullopt;
        if (!replayed) replayed.emplace().tallies = tallies_of(next_stretch_, tracks, losses);
        for (const auto& [name, count] : replayed->losses) losses[name] += count;
        sum.add(std::move(replayed->tallies));
    }
    for (Tally& tally : sum.tallies) tally.is_thinned |= plan.unread_events != 0;
    return sum;
}

bool Division::join(const std::string& announcement) {
    std::optional<Pass> pass = stored::unpack_pass(announcement, run);
    if (!pass) throw Error("the first process of the analysis asks for what this one does not understand");
    begin(std::move(*pass));
    return pass_.is_replay;
}

std::string Division::analyse(size_t stretch) {
    if (!pass_.is_replay) return stored::pack(bounds_of(stretch), run);
    stored::Replayed replayed;
    replayed.tallies =
        tallies_of(stretch, Tracks(run.worlds[plan.stretches[stretch].world], pass_.shifts), replayed.losses);
    return stored::pack(replayed, run, profile);
}

}  // namespace parscope::analysis
