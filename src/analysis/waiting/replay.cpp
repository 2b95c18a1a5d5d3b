#include "analysis/waiting/replay.hpp"

#include <array>
#include <bit>
#include <utility>

#include "analysis/waiting/arrival.hpp"

namespace parscope::analysis {
namespace {

using format::Event;
using format::EventKind;

constexpr size_t history_for_all = 1U << 21;
constexpr size_t most_edges = 1U << 22;
constexpr size_t most_open_streaks = 32;

// A wait is looked into at a moment in every so many nanoseconds of it.
constexpr Nanoseconds moment_spacing = 100'000;
constexpr int64_t most_moments = 128;

// Shorter waits are mostly made by the samples themselves.
constexpr Nanoseconds shortest_compared_wait = 30'000;

double overlap(Range a, Range b) { return static_cast<double>(a.within(b).length()); }

std::span<const Sample> between(const std::vector<Sample>& samples, Nanoseconds from, Nanoseconds to) {
    const auto first = std::ranges::lower_bound(samples, from, {}, &Sample::time);
    return {first, std::ranges::lower_bound(first, samples.end(), to, {}, &Sample::time)};
}

class Replay {
public:
    explicit Replay(const ReplayRequest& request)
        : request_(request),
          tracks_(request.tracks),
          splitting_(splitting_of_sites(request.run.code)),
          matcher_(request.run, tracks_),
          histories_(
              tracks_.size(),
              History(std::bit_floor(std::clamp<size_t>(history_for_all / (tracks_.size() + 1), 1024, 1U << 16)))),
          arrivals_(tracks_, matcher_, histories_),
          tallies_(tracks_.size()),
          states_(tracks_.size()) {
        for (TrackId id = 0; id < tracks_.size(); id++) {
            const Track& track = tracks_[id];
            tallies_[id].intervals.resize(request.interval_ends.size());
            if (request.profile != nullptr && request.profile->weighs_time)
                tallies_[id].samples = request.profile->of(*track.process, track.thread);
            for (Sample& sample : tallies_[id].samples) sample.time = (*track.shift)(sample.time);
            states_[id].ticks_a_nanosecond = 1 / std::max(track.process->segment->node.tick_ns, 1e-3);
        }
    }

    std::vector<Tally> run(std::map<std::string, uint64_t>& losses) {
        while (const Call* call = matcher_.next()) take(*call);
        for (TrackId track = 0; track < tracks_.size(); track++)
            close_streaks(track, {.is_known = tracks_[track].process->now.empty()});
        losses["unmatched_messages"] += arrivals_.unmatched_messages;
        losses["unmatched_collectives"] += arrivals_.unmatched_collectives;
        losses["messages_before_sent"] += arrivals_.messages_before_sent;
        losses["damaged_blocks"] += matcher_.damaged_blocks();
        return std::move(tallies_);
    }

private:
    // Failed polls, which wait for whatever the thread finishes next.
    struct Streak {
        Event event;
        uint64_t past;
    };

    struct State {
        std::vector<Streak> streaks;
        std::vector<SiteTally*> sites;
        double ticks_a_nanosecond = 1;
        size_t interval = 0;
        std::array<Nanoseconds, 64> last_wait{};  // the end of the last of at least each power of two
    };

    void take(const Call& call) {
        const Event& event = call.event;
        History& history = histories_[call.track];
        State& state = states_[call.track];
        const Nanoseconds lag = history.last().lag;
        const Nanoseconds since = state.streaks.empty() ? event.start : state.streaks.front().event.start;
        const Arrival arrival = arrivals_.of(call, since);
        const format::Role role = request_.run.code.sites[event.site].role;
        const bool takes_real_time = splitting_[event.site] == Splitting::impossible ||
                                     role == format::Role::start_up || role == format::Role::shut_down ||
                                     event.end <= tracks_[call.track].range.from;
        Past past{event.start, event.start, event.end, takes_real_time ? lag : lag + event.busy,
                  event.site,  no_track,    event.kind};

        if (event.kind == EventKind::skipped) {
            close_streaks(call.track, {.is_known = false});
            tallies_[call.track].is_thinned |= overlap({event.start, event.end + 1}, tracks_[call.track].range) > 0;
            past.lag = common_lag_;
        } else if (event.kind == EventKind::polls) {
            open_streak(call.track, event, history.add(past));
        } else {
            if (!takes_real_time) past.lag = std::min(past.lag, event.end - arrival.ideal);
            if (!arrival.is_known && tallies_[call.track].is_thinned) past.lag = common_lag_;
            if (arrival.finishes_something()) {
                common_lag_ = past.lag;
                if (!state.streaks.empty()) close_streaks(call.track, arrival);
            }
            if (arrival.time > event.start)
                std::tie(past.waited_until, past.waited_for) = std::tie(arrival.time, arrival.track);
            count(call.track, event, {event.start, past.waited_until}, arrival, past.lag - lag);
            if (request_.observer != nullptr) show(call, arrival);
        }
        if (event.kind != EventKind::polls) history.add(past);
        if (event.end <= tracks_[call.track].range.to) tallies_[call.track].lag = past.lag;
    }

    void open_streak(TrackId track, const Event& event, uint64_t past) {
        std::vector<Streak>& streaks = states_[track].streaks;
        const auto same = std::find_if(streaks.rbegin(), streaks.rend(),
                                       [&](const Streak& streak) { return streak.event.site == event.site; });
        if (streaks.size() < most_open_streaks || same == streaks.rend()) {
            streaks.push_back({event, past});
            return;
        }
        same->event.end = event.end;
        same->event.busy += event.busy;
        same->event.calls += event.calls;
    }

    void close_streaks(TrackId track, const Arrival& arrival) {
        for (const Streak& streak : std::exchange(states_[track].streaks, {})) {
            const Event& event = streak.event;
            const Range waited = Range{event.start, event.end}.within({arrival.posted, arrival.time});
            // A loop that does little but poll is waiting, to those who wait for it in turn.
            Past* past = histories_[track].find(streak.past);
            if (past != nullptr && waited.length() > 0 && 3 * event.busy > event.end - event.start) {
                past->waited_until = waited.to;
                past->waited_for = arrival.track;
            }
            count(track, event, waited, arrival, event.busy);
            if (request_.observer != nullptr) show({event, track}, arrival);
        }
    }

    SiteTally& site_tally(TrackId track, model::SiteId site) {
        std::vector<SiteTally*>& known = states_[track].sites;
        if (known.size() <= site) known.resize(site + 1);
        if (known[site] == nullptr) known[site] = &tallies_[track].sites[site];
        return *known[site];
    }

    int bucket_key(TrackId track, const Event& event) const {
        if (request_.run.code.sites[event.site].role == format::Role::poll) return 0;
        return static_cast<int>(
            std::bit_width(static_cast<uint64_t>(static_cast<double>(event.busy) * states_[track].ticks_a_nanosecond)));
    }

    void count(TrackId track, const Event& event, Range waited, const Arrival& arrival, Nanoseconds gain) {
        const Range range = tracks_[track].range;
        if (event.end < range.from || event.start > range.to) return;
        SiteTally& site = site_tally(track, event.site);
        const Nanoseconds previous_end = std::exchange(site.last_end, event.end);
        waited = waited.within(range);
        if (waited.length() > 0) add_edge(track, waited, arrival, event);
        if (!arrival.is_known) return;

        // Of a streak, and of a call with callbacks, only a part is inside MPI.
        const Nanoseconds length = event.end - event.start;
        const double density = event.busy == length ? 1 : static_cast<double>(event.busy) / static_cast<double>(length);
        const double time = density * overlap({event.start, event.end}, range);
        const double wait = density * static_cast<double>(waited.length());
        const int key = bucket_key(track, event);
        auto bucket = std::ranges::find(site.buckets, key, &Bucket::key);
        if (bucket == site.buckets.end()) bucket = site.buckets.insert(bucket, {key});
        bucket->calls += event.calls;
        bucket->time += time;
        bucket->wait += wait;
        bucket->gain += static_cast<double>(gain);
        if (request_.profile == nullptr) return;
        count_in_intervals(track, event, waited, density);
        if (wait > 0) blame(track, site, {key, arrival.kind}, waited, density, arrival.track, previous_end);
    }

    void count_in_intervals(TrackId track, const Event& event, Range waited, double density) {
        const format::Role role = request_.run.code.sites[event.site].role;
        if (role == format::Role::start_up || role == format::Role::shut_down) return;
        const std::span<const Nanoseconds> ends = request_.interval_ends;
        size_t& interval = states_[track].interval;
        while (interval > 0 && ends[interval - 1] > event.start) interval--;
        for (; interval < ends.size(); interval++) {
            const Range part{interval == 0 ? tracks_[track].range.from : ends[interval - 1], ends[interval]};
            tallies_[track].intervals[interval].time += density * overlap({event.start, event.end}, part);
            tallies_[track].intervals[interval].wait += density * overlap(waited, part);
            if (part.to >= event.end) break;
        }
    }

    // When there are too many, those of the shortest waits go, since they move the path least.
    void add_edge(TrackId track, Range waited, const Arrival& arrival, const Event& event) {
        const auto wait = static_cast<float>(waited.length());
        if (wait < least_edge_ || (event.kind == EventKind::polls && 3 * event.busy < event.end - event.start)) return;
        tallies_[track].edges.push_back({waited.to, arrival.track, wait});
        for (edges_++; edges_ > most_edges;) {
            least_edge_ *= 2;
            for (Tally& tally : tallies_)
                edges_ -= std::erase_if(tally.edges, [&](const Edge& edge) { return edge.wait < least_edge_; });
        }
    }

    // What the thread at the start of the chain was doing at `time`.
    Doing doing_at(TrackId track, Nanoseconds time) const {
        for (TrackId steps = 0;; steps++) {
            const History& history = histories_[track];
            if (time < history.oldest().end) return {track};
            const uint64_t before = history.before(time);
            const Past* next = history.find(before + 1);
            const Call* upcoming = next == nullptr ? matcher_.upcoming(track) : nullptr;
            const Past coming =
                upcoming == nullptr
                    ? Past{model::never}
                    : Past{.start = upcoming->event.start, .site = upcoming->event.site, .kind = upcoming->event.kind};
            if (next == nullptr) next = &coming;
            if (next->kind == EventKind::skipped) return {track};
            if (time < next->start) return {track, history.find(before)->site, next->site};
            if (time >= next->waited_until || steps == tracks_.size())
                return {track, next->site, next->site, next->kind == EventKind::call};
            track = next->waited_for;
        }
    }

    void blame(TrackId track, SiteTally& site, Cause cause, Range waited, double density, TrackId late,
               Nanoseconds previous_end) {
        const int64_t moments = std::clamp<int64_t>(waited.length() / moment_spacing, 1, most_moments);
        const double step = static_cast<double>(waited.length()) / static_cast<double>(moments);
        phase_ = phase_ * 6364136223846793005 + 1442695040888963407;
        const double phase = static_cast<double>(phase_ >> 11) * 0x1p-53;
        causes_.clear();
        for (int64_t moment = 0; moment < moments; moment++) {
            cause.doing =
                doing_at(late, waited.from + static_cast<Nanoseconds>((static_cast<double>(moment) + phase) * step));
            site.causes[cause] += step * density;
            if (cause.doing.in_call) continue;
            const auto known = std::ranges::find(causes_, cause.doing.track, &std::pair<TrackId, double>::first);
            (known != causes_.end() ? *known : causes_.emplace_back(cause.doing.track, 0)).second += step * density;
        }
        if (waited.length() < shortest_compared_wait) return;

        // The delay may have arisen at any time since the two were last in step: one round of the loop ago, or at the
        // last wait of this size.
        auto& last_wait = states_[track].last_wait;
        const auto size = static_cast<size_t>(std::bit_width(static_cast<uint64_t>(waited.length())));
        const Nanoseconds in_step = std::min(std::max(previous_end, last_wait[size - 1]), waited.from);
        std::fill_n(last_wait.begin(), size + 1, waited.to);
        for (const auto& [other, time] : causes_) {
            if (4 * time < static_cast<double>(waited.length()) * density) continue;
            Comparison& comparison = site.comparisons[other];
            comparison.waited += time;
            add_samples(comparison.late, between(tallies_[other].samples, in_step, waited.to));
            add_samples(comparison.waiter, between(tallies_[track].samples, in_step, waited.to));
        }
    }

    void show(const Call& call, const Arrival& arrival) {
        const Track& track = tracks_[call.track];
        const Event& event = call.event;
        if (event.end < track.range.from || event.start > track.range.to) return;
        SingleCall single{{track.process, track.thread, event.site}, event};
        if (arrival.is_known && splitting_[event.site] != Splitting::impossible)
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
        for (uint32_t i = 0; i < call.links; i++)
            single.bytes = single.bytes.value_or(0) + matcher_.link(call, i).part.bytes;
        (*request_.observer)(single);
    }

    const ReplayRequest& request_;
    const Tracks& tracks_;
    std::vector<Splitting> splitting_;
    Matcher matcher_;
    std::vector<History> histories_;
    Arrivals arrivals_;
    std::vector<Tally> tallies_;
    std::vector<State> states_;

    // Across calls that were not logged, a thread is taken to have kept step with the others.
    Nanoseconds common_lag_ = 0;
    size_t edges_ = 0;
    float least_edge_ = 1;
    uint64_t phase_ = 0;
    std::vector<std::pair<TrackId, double>> causes_;
};

}  // namespace

std::vector<Tally> replay(const ReplayRequest& request, std::map<std::string, uint64_t>& losses) {
    return Replay(request).run(losses);
}

}  // namespace parscope::analysis
