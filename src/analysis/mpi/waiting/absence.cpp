#include "analysis/mpi/waiting/absence.hpp"

namespace parscope::analysis {

// Within a streak of polls, or among calls that were not logged, the time inside is taken to be spread evenly.
Nanoseconds Absences::inside_until(TrackId track, Nanoseconds time) const {
    const History& history = histories[track];
    const uint64_t number = history.before(time);
    const Nanoseconds before = history.find(number)->inside;
    PastCall next{model::never};
    if (const PastCall* known = history.find(number + 1)) {
        next = *known;
    } else if (const format::Event* upcoming = matcher.upcoming(track)) {
        next = {.start = upcoming->start,
                .end = upcoming->end,
                .inside = before + time_inside(*upcoming, splitting[upcoming->site])};
    }
    if (time <= next.start) return before;
    if (time >= next.end) return next.inside;
    if (next.inside - before == next.end - next.start) return before + (time - next.start);
    const double share = static_cast<double>(time - next.start) / static_cast<double>(next.end - next.start);
    return before + static_cast<Nanoseconds>(share * static_cast<double>(next.inside - before));
}

// Any of its threads makes progress for all, so the one that was absent least counts.
Partner Absences::of(Rank rank, Range call, Nanoseconds needed_until) const {
    Partner first{model::never};
    if (rank < 0 || rank >= tracks.world.size || needed_until <= call.from) return {call.from};
    for (const TrackId track : tracks.of_rank[rank]) {
        Range last = histories[track].last_inside();
        if (last.from >= call.to) continue;
        const format::Event* next = matcher.upcoming(track);
        if (next != nullptr && next->start < call.to && next->kind != schema::EventKind::skipped &&
            !is_local(*next, splitting[next->site]))
            last = {next->kind == schema::EventKind::call ? next->start : call.to, call.to};
        if (last.to <= call.from) continue;
        const Range seen{std::max(call.from, histories[track].oldest().end), std::min(last.from, needed_until)};
        if (seen.length() == 0) return {call.from};
        const Nanoseconds inside = inside_until(track, seen.to) - inside_until(track, seen.from);
        const Nanoseconds time = call.from + std::clamp<Nanoseconds>(seen.length() - inside, 0, seen.length());
        if (time < first.time) first = {time, track};
    }
    return first.track == no_track ? Partner{call.from} : first;
}

}  // namespace parscope::analysis
