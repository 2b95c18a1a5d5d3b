// The first pass over a world's matched calls. It splits each into waiting and transfer, and hands it on to the passes
// that its user has chosen, so that the log is read only once for them all.
//
// To split another kind of call, name it in `splitting_of`, and give `Arrivals` a rule for when its partners came.
#pragma once

#include "analysis/mpi/waiting/arrival.hpp"
#include "store/model/selection.hpp"

namespace parscope::analysis {

// A call that can wait, or a streak of failed polls, with the part of it that was waiting.
struct SplitCall : Call {
    const Arrival& arrival;
    Nanoseconds waited_until;  // its start, if it did not wait
    Range waited;              // as far as that lies in the range of the report
    double wait;               // the time inside MPI in that
    bool can_be_split;         // or else no call of its site can
    bool is_in_range;
    bool is_counted;  // it is in the range, and belongs to this time slice

    // A loop that does little but poll holds its rank up as a call would.
    bool holds_up() const { return event.kind == schema::EventKind::call || 3 * event.busy > event.end - event.start; }
};

class Splitter {
public:
    Splitter(const Run& its_run, const Tracks& its_tracks, const TimeSlice& its_slice);

    // Each pass sees each event in the order in which they ended, by one of two functions:
    // - `take(const SplitCall&)` for a call that can wait;
    // - `pass_over(const Call&)` for one that cannot, for calls that were not logged, and for a streak of failed polls.
    //   A streak waits for whatever its thread finishes next, and comes to `take` as well, just before that call.
    // What a pass does for every call is in its header, so that it becomes part of this loop.
    template <class... Passes>
    [[gnu::flatten]] void feed(Passes&... passes) {
        while (const Call* call = next()) {
            const schema::EventKind kind = call->event.kind;
            if (kind == schema::EventKind::call && can_wait(splitting[call->event.site])) {
                const std::vector<Call>& streaks = threads_[call->track].streaks;
                const Arrival& arrival = arrivals_.of(*call, (streaks.empty() ? *call : streaks.front()).event.start);
                if (!streaks.empty() && arrival.finishes_something()) close_streaks(call->track, arrival, passes...);
                take(*call, arrival, passes...);
            } else {
                if (kind == schema::EventKind::skipped) {
                    close_streaks(call->track, {.is_known = false}, passes...);
                    note_skipped(*call);
                }
                if (kind == schema::EventKind::polls) open_streak(*call);
                (passes.pass_over(*call), ...);
            }
            histories_[call->track].add(call->event, splitting[call->event.site]);
        }
        for (TrackId track = 0; track < tracks.size() && slice.is_last(); track++)
            close_streaks(track, {.is_known = tracks[track].process->now.empty()}, passes...);
    }

    const Matcher& matcher() const { return matcher_; }

    // It does not yet hold the call at hand.
    const History& history(TrackId track) const { return histories_[track]; }

    // False while the calls belong to an earlier time slice. They are read so that partners and past waits are known.
    bool is_counting() const { return is_counting_; }

    // Whether some of the thread's calls in the range were not logged, so far.
    bool is_thinned(TrackId track) const { return threads_[track].is_thinned; }

    // Whether any of it lies in the range of the report, and in what was selected there.
    bool is_in_range(const Call& call) const {
        const Range range = tracks[call.track].range;
        return call.event.end >= range.from && call.event.start <= range.to &&
               (selected_.empty() || selected_[call.track].touches(call.event));
    }

    schema::LossCounts losses() const;

    const Run& run;
    const Tracks& tracks;
    const TimeSlice slice;
    const std::vector<Splitting> splitting;  // by site
    const size_t history_size;               // of each thread

private:
    struct Thread {
        std::vector<Call> streaks;  // that are not yet split
        bool is_thinned = false;
    };

    const Call* next() {
        const Call* call = matcher_.next();
        if (!is_counting_ && (call == nullptr || call->event.end >= slice.counted.from)) {
            is_counting_ = true;
            arrivals_.losses = {};
        }
        return call != nullptr && call->event.end < slice.counted.to ? call : nullptr;
    }

    void take(const Call& call, const Arrival& found, auto&... passes) {
        static constexpr Arrival unknown{.is_known = false};
        const format::Event& event = call.event;
        const bool lacks_targets = splitting[event.site] == Splitting::by_targets && !found.names_targets;
        const bool can_be_split = !lacks_targets && splitting[event.site] != Splitting::impossible;
        const Arrival& arrival = lacks_targets ? unknown : found;
        const Range range = tracks[call.track].range;
        const Nanoseconds until = std::max(event.start, std::min(arrival.time, event.end));
        // Polls wait only once the request that they test has been posted.
        const Nanoseconds from =
            event.kind == schema::EventKind::polls ? std::max(event.start, arrival.posted) : event.start;
        const Range waited = Range{from, until}.within(range);
        const bool is_in = is_in_range(call);
        const SplitCall split{
            call, arrival, until, waited, call.busy_in(waited), can_be_split, is_in, is_in && is_counting_};
        (passes.take(split), ...);
    }

    [[gnu::noinline]] void close_streaks(TrackId track, const Arrival& arrival, auto&... passes) {
        for (const Call& streak : threads_[track].streaks) take(streak, arrival, passes...);
        threads_[track].streaks.clear();
    }

    void open_streak(const Call& streak);
    void note_skipped(const Call& skipped);

    Matcher matcher_;
    std::vector<History> histories_;
    Arrivals arrivals_;
    std::vector<Thread> threads_;
    std::vector<model::Periods> selected_;  // by track, on the common clock; empty without a selection
    bool is_counting_ = false;
};

}  // namespace parscope::analysis
