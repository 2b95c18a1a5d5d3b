#include "analysis/mpi/waiting/replay.hpp"

#include <bit>
#include <utility>

#include "analysis/mpi/waiting/arrival.hpp"
#include "analysis/mpi/waiting/chains.hpp"
#include "analysis/mpi/waiting/seeded_random.hpp"

namespace parscope::analysis {
namespace {

using format::Event;
using schema::EventKind;

constexpr size_t history_for_all = 1U << 21;
constexpr size_t max_open_streaks = 32;

// How long before a stretch samples are compared.
constexpr Nanoseconds look_back = 2'000'000'000;

// A wait is looked into at a moment in every so many nanoseconds of it, and more sparsely as a site's waits add up.
constexpr Nanoseconds moment_spacing = 100'000;
constexpr int64_t max_moments = 128;
constexpr int64_t enough_moments = 2000;
constexpr int64_t moments_for_all = 1U << 16;  // in one wait of every thread

double overlap(Range a, Range b) { return static_cast<double>(a.within(b).length()); }

size_t history_for_each(const Tracks& tracks) {
    return std::bit_floor(std::clamp<size_t>(history_for_all / (tracks.size() + 1), 64, 1U << 16));
}

// A loop that does little but poll holds its rank up as a call would.
bool holds_up(const Event& event) { return event.kind == EventKind::call || 3 * event.busy > event.end - event.start; }

class Replay {
public:
    explicit Replay(const ReplayRequest& request)
        : request_(request),
          tracks_(request.tracks),
          splitting_(splitting_of_sites(request.run.code)),
          stretch_(request.stretch ? *request.stretch : whole_log_of(tracks_)),
          matcher_(request.run, tracks_, stretch_),
          histories_(tracks_.size(), History(history_for_each(tracks_))),
          chains_(tracks_, matcher_, histories_, history_for_each(tracks_) / 4),
          arrivals_(tracks_, matcher_, histories_, stretch_.read.from),
          tallies_(tracks_.size()),
          states_(tracks_.size()) {
        for (TrackId id = 0; id < tracks_.size(); id++) {
            const Track& track = tracks_[id];
            tallies_[id].intervals.resize(request.interval_ends.size());
            states_[id].ticks_a_nanosecond = 1 / std::max(track.process->segment->node.tick_ns, 1e-3);
        }
    }

    std::vector<Tally> run(Losses& losses) {
        const Call* call = matcher_.next();
        for (; call != nullptr && call->event.end < stretch_.counted.from; call = matcher_.next()) take(*call);
        begin_counting();
        for (; call != nullptr && call->event.end < stretch_.counted.to; call = matcher_.next()) take(*call);
        for (TrackId track = 0; track < tracks_.size() && stretch_.is_last(); track++)
            close_streaks(track, {.is_known = tracks_[track].process->now.empty()});
        losses["unmatched_messages"] += arrivals_.unmatched_messages;
        losses["unmatched_collectives"] += arrivals_.unmatched_collectives;
        losses["messages_before_sent"] += arrivals_.messages_before_sent;
        losses["damaged_blocks"] += matcher_.damaged_blocks();
        return std::move(tallies_);
    }

private:
    struct SiteState {
        SiteId site = 0;
        SiteTally* tally = nullptr;
        Nanoseconds last_round = -model::never;
        Nanoseconds waited = 0;
    };

    struct State {
        std::vector<Event> streaks;    // of failed polls, which wait for whatever the thread finishes next
        std::vector<SiteState> sites;  // in order
        std::optional<std::span<const Sample>> samples;
        std::vector<Sample> read_samples;
        double ticks_a_nanosecond = 1;
        size_t interval = 0;
        Range plain{0, 0};  // the part of it in which MPI is known to have started, and that lies in the range
    };

    // The calls so far belong to an earlier stretch.
    void begin_counting() {
        for (TrackId track = 0; track < tracks_.size(); track++) {
            Tally& tally = tallies_[track];
            tally = {.intervals = std::vector<LoggedTime>(tally.intervals.size()),
                     .lag = tally.lag,
                     .is_thinned = tally.is_thinned,
                     .first_lag = tally.lag};
            for (SiteState& site : states_[track].sites) site.tally = nullptr;
        }
        arrivals_.unmatched_messages = arrivals_.unmatched_collectives = arrivals_.messages_before_sent = 0;
        edges_ = {};
        is_counting_ = true;
    }

    void take(const Call& call) {
        const Event& event = call.event;
        History& history = histories_[call.track];
        State& state = states_[call.track];
        const Nanoseconds lag = history.last().lag;
        if (splitting_[event.site] == Splitting::never_waits && event.kind == EventKind::call && !request_.observer &&
            event.start >= state.plain.from && event.end < state.plain.to) [[likely]] {
            tallies_[call.track].intervals[state.interval].time += static_cast<double>(event.busy);
            tallies_[call.track].lag = lag + event.busy;
            history.add({event.start, event.end, lag + event.busy, event.site});
            return;
        }
        const Nanoseconds since = state.streaks.empty() ? event.start : state.streaks.front().start;
        const Arrival arrival = arrivals_.of(call, since);
        const schema::Role role = request_.run.code.sites[event.site].role;
        const bool takes_real_time = splitting_[event.site] == Splitting::impossible || starts_or_ends_mpi(role) ||
                                     event.end <= tracks_[call.track].range.from;
        Past past{event.start, event.end, takes_real_time ? lag : lag + event.busy, event.site, event.kind};

        if (event.kind == EventKind::skipped) {
            close_streaks(call.track, {.is_known = false});
            tallies_[call.track].is_thinned |= overlap({event.start, event.end + 1}, tracks_[call.track].range) > 0;
            past.lag = common_lag_;
            if (request_.shows_skipped) show(call, {.is_known = false});
        } else if (event.kind == EventKind::polls) {
            open_streak(call.track, event);
        } else {
            if (!takes_real_time) past.lag = std::min(past.lag, event.end - arrival.ideal);
            if (!arrival.is_known && tallies_[call.track].is_thinned) past.lag = common_lag_;
            if (arrival.finishes_something()) {
                common_lag_ = past.lag;
                tallies_[call.track].has_partners = true;
                if (!state.streaks.empty()) close_streaks(call.track, arrival);
            }
            const Range waited{event.start, std::max(event.start, arrival.time)};
            count(call.track, event, waited, arrival, past.lag - lag);
            if (arrival.kind == WaitKind::collective && arrival.part->tag >= tracks_.world.size)
                chains_.synchronise(call.track, waited.to);
            if (request_.observer) show(call, arrival);
        }
        history.add(past);
        if (event.end <= tracks_[call.track].range.to) tallies_[call.track].lag = past.lag;
    }

    void open_streak(TrackId track, const Event& event) {
        SiteTally& site = *site_state(track, event.site).tally;
        site.polls += event.calls;
        site.between_polls += event.end - event.start - event.busy;
        std::vector<Event>& streaks = states_[track].streaks;
        const auto same = std::find_if(streaks.rbegin(), streaks.rend(),
                                       [&](const Event& streak) { return streak.site == event.site; });
        if (streaks.size() < max_open_streaks || same == streaks.rend()) {
            streaks.push_back(event);
            return;
        }
        same->end = event.end;
        same->busy += event.busy;
        same->calls += event.calls;
    }

    void close_streaks(TrackId track, const Arrival& arrival) {
        for (const Event& event : std::exchange(states_[track].streaks, {})) {
            const Range waited = Range{event.start, event.end}.within({arrival.posted, arrival.time});
            count(track, event, waited, arrival, event.busy);
            if (request_.observer) show({event, track}, arrival);
        }
    }

    SiteState& site_state(TrackId track, SiteId site) {
        std::vector<SiteState>& known = states_[track].sites;
        auto state = std::ranges::lower_bound(known, site, {}, &SiteState::site);
        if (state == known.end() || state->site != site) state = known.insert(state, {site});
        if (state->tally == nullptr) state->tally = &tallies_[track].sites[site];
        return *state;
    }

    int bucket_key(TrackId track, const Event& event) const {
        if (request_.run.code.sites[event.site].role == schema::Role::poll) return 0;
        const auto ticks = static_cast<int64_t>(static_cast<double>(event.busy) * states_[track].ticks_a_nanosecond);
        return std::max<int>(std::bit_width(static_cast<uint64_t>(ticks)), schema::min_duration_key);
    }

    void count(TrackId track, const Event& event, Range waited, const Arrival& arrival, Nanoseconds gain) {
        const Range range = tracks_[track].range;
        if (event.end < range.from || event.start > range.to) return;
        SiteState& site = site_state(track, event.site);
        const Nanoseconds round = std::exchange(site.last_round, std::max(event.start, waited.to));
        waited = waited.within(range);
        if (waited.length() > 0 && holds_up(event))
            edges_.add(tallies_, track, {waited.to, arrival.track, static_cast<float>(waited.length())});
        if (!arrival.is_known) return;

        // Of a streak, and of a call with callbacks, only a part is inside MPI.
        const Nanoseconds length = event.end - event.start;
        const double density = event.busy == length ? 1 : static_cast<double>(event.busy) / static_cast<double>(length);
        const double time = density * overlap({event.start, event.end}, range);
        const double wait = density * static_cast<double>(waited.length());
        const int key = bucket_key(track, event);
        add_bucket(site.tally->buckets, {key, event.calls, time, wait, static_cast<double>(gain)});
        if (request_.profile == nullptr) return;
        count_in_intervals(track, event, waited, density);
        if (wait == 0) return;
        PastWait past = chains_.describe(track, event.site, waited, arrival.track, round);
        blame(track, site, {key, arrival.kind}, past, density);
        if (holds_up(event)) chains_.add(past);
    }

    void count_in_intervals(TrackId track, const Event& event, Range waited, double density) {
        if (starts_or_ends_mpi(request_.run.code.sites[event.site].role)) return;
        const std::span<const Nanoseconds> ends = request_.interval_ends;
        size_t& interval = states_[track].interval;
        Range& plain = states_[track].plain;
        if (event.start >= plain.from && event.end < plain.to) [[likely]] {
            tallies_[track].intervals[interval].time += static_cast<double>(event.busy);
            tallies_[track].intervals[interval].wait += density * static_cast<double>(waited.length());
            return;
        }
        plain = {0, 0};
        while (interval > 0 && ends[interval - 1] > event.start) interval--;
        for (; interval < ends.size(); interval++) {
            const Range part{interval == 0 ? tracks_[track].range.from : ends[interval - 1], ends[interval]};
            tallies_[track].intervals[interval].time += density * overlap({event.start, event.end}, part);
            tallies_[track].intervals[interval].wait += density * overlap(waited, part);
            if (part.to < event.end) continue;
            plain = part.within(tracks_[track].range).within({.from = event.end});
            break;
        }
    }

    bool has_samples(TrackId id) const {
        return request_.profile->weighs_time &&
               (request_.reads_all_samples || request_.profile->keeps(*tracks_[id].process));
    }

    std::span<const Sample> samples_in(TrackId id, Range range) {
        const Track& track = tracks_[id];
        const Shift& shift = *track.shift;
        const Range counted = stretch_.counted;
        const Nanoseconds earliest = counted.from == -model::never ? counted.from : counted.from - look_back;
        State& state = states_[id];
        if (!state.samples && request_.profile->keeps(*track.process)) {
            state.samples = request_.profile->kept(*track.process, track.thread);
        } else if (!state.samples) {
            state.read_samples =
                request_.profile->of(*track.process, track.thread, shift.undone({earliest, counted.to}));
            state.samples = state.read_samples;
        }
        const auto time = [&](const Sample& sample) { return shift(sample.time); };
        const auto first = std::ranges::lower_bound(*state.samples, std::max(range.from, earliest), {}, time);
        return {first, std::ranges::lower_bound(first, state.samples->end(), std::min(range.to, counted.to), {}, time)};
    }

    void blame(TrackId track, SiteState& state, Cause cause, PastWait& wait, double density) {
        SiteTally& site = *state.tally;
        const Range waited = wait.waited;
        state.waited += waited.length();
        const Nanoseconds spacing = std::max(moment_spacing, state.waited / enough_moments);
        const auto moments = static_cast<int>(std::clamp<int64_t>(waited.length() / spacing, 1, max_moments_));
        if (site.causes.size() > 2 * max_causes_) merge_least_causes(site, max_causes_);
        const double each = density * static_cast<double>(waited.length()) / moments;
        const double drawn = lots_.draw() * moments;
        const double phase = drawn - static_cast<int>(drawn);
        double direct = 0;
        for (int moment = 0; moment < moments; moment++) {
            cause.doing = chains_.cause_of(wait, (moment + phase) / moments);
            if (moment == static_cast<int>(drawn)) wait.cause = cause.doing;
            site.causes[cause] += each;
            if (!cause.doing.in_call && cause.doing.witness == track && cause.doing.track == wait.late) direct += each;
        }
        if (waited.length() < shortest_compared_wait || 4 * direct < each * moments) return;
        if (!is_counting_ || !has_samples(track) || !has_samples(wait.late)) return;
        Comparison& comparison = site.comparisons[wait.late];
        comparison.waited += direct;
        add_samples(comparison.late, samples_in(wait.late, {wait.in_step, waited.to}));
        add_samples(comparison.waiter, samples_in(track, {wait.in_step, waited.to}));
    }

    void show(const Call& call, const Arrival& arrival) {
        const Track& track = tracks_[call.track];
        const Event& event = call.event;
        if (!is_counting_ || event.end < track.range.from || event.start > track.range.to) return;
        SingleCall single{{track.process, track.thread, event.site}, event};
        // The log has a collective MPI-IO call's partners, but not its bytes.
        const bool is_file_call = request_.run.code.sites[event.site].role == schema::Role::file;
        if (arrival.is_known && (splitting_[event.site] != Splitting::impossible || (is_file_call && call.links != 0)))
            single.waited_until = std::clamp(arrival.time, event.start, event.end);
        const format::Part* named = arrival.part != nullptr ? arrival.part
                                    : call.links != 0       ? &matcher_.link(call, 0).part
                                                            : nullptr;
        if (named != nullptr && !is_collective(named->kind)) {
            single.peer = named->peer;
            if (named->tag >= 0) single.tag = named->tag;
        } else if (arrival.time > event.start) {
            single.peer = tracks_[arrival.track].rank;
        }
        for (uint32_t i = 0; i < call.links && !is_file_call; i++) {
            const Link& link = matcher_.link(call, i);
            single.bytes = single.bytes.value_or(0) + link.part.bytes;
            if (!request_.deliver || link.part.kind != schema::PartKind::receive) continue;
            if (const Message& message = matcher_.message(link); message.sender != no_track)
                request_.deliver({message.sender, call.track, message.sent, event.end});
        }
        request_.observer(single);
    }

    const ReplayRequest& request_;
    const Tracks& tracks_;
    std::vector<Splitting> splitting_;
    Stretch stretch_;
    Matcher matcher_;
    std::vector<History> histories_;
    Chains chains_;
    Arrivals arrivals_;
    std::vector<Tally> tallies_;
    std::vector<State> states_;

    // Across calls that were not logged, a thread is taken to have kept step with the others.
    Nanoseconds common_lag_ = 0;
    EdgeLimit edges_;
    size_t max_causes_ = max_causes_a_site(tracks_.size());
    int64_t max_moments_ = std::clamp<int64_t>(moments_for_all / (tracks_.size() + 1), 2, max_moments);
    bool is_counting_ = false;
    Lots lots_;
};

}  // namespace

std::vector<Tally> replay(const ReplayRequest& request, Losses& losses) { return Replay(request).run(losses); }

}  // namespace parscope::analysis
