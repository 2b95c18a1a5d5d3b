// The rules of the split: when the last of a call's partners came, by the definitions in docs/waiting.md.
#pragma once

#include "analysis/mpi/waiting/history.hpp"
#include "analysis/mpi/waiting/matcher.hpp"
#include "schema/losses.hpp"

namespace parscope::analysis {

enum class WaitKind : uint8_t { unknown, late_sender, late_receiver, collective, finalize };

// A call could not have ended before this thread had come to this time.
struct Partner {
    Nanoseconds time = 0;
    TrackId track = no_track;
};

struct Arrival {
    // Of the last partner.
    Nanoseconds time = -model::never;
    TrackId track = no_track;
    WaitKind kind = WaitKind::unknown;
    const format::Part* part = nullptr;

    Nanoseconds posted = model::never;  // of the oldest transfer that the call finished
    bool is_known = true;               // no partner that is missing from the log can have come much later

    // All that it needed, since on an ideal network another may be the last. To list every member for each member would
    // take quadratic time, so an operation that needs all is given with the number of its entries by the call's end.
    std::span<const Partner> partners;
    std::span<const std::pair<Collective*, size_t>> all_members;

    bool finishes_something() const { return posted != model::never; }
};

// Each kind of a call's parts has a rule, `add_...`. A rule calls `needs` for each partner that it finds, and adds to
// `missing_` each that is not in the log. The later passes go by that alone.
class Arrivals {
public:
    // What ended before `cut` is not read.
    Arrivals(const Tracks& tracks, Matcher& matcher, const std::vector<History>& histories, Nanoseconds cut);

    // `since` is when the thread began to wait: the call's start, or that of the polls before it. The result is valid
    // until the next.
    const Arrival& of(const Call& call, Nanoseconds since);

    schema::LossCounts losses;
    bool is_any_thinned = false;

private:
    void needs(Partner partner, WaitKind kind, const Link& link);
    void add_receive(const Call& call, const Link& link);
    void add_send(const Call& call, const Link& link, bool also_receives);
    void add_collective(const Call& call, const Link& link);
    const Collective::Member* last_needed(const Call& call, const format::Part& part, Collective& collective,
                                          size_t entered) const;
    void add_missing_members(const Link& link, Collective& collective);
    Nanoseconds held_until(const Call& call, const Message& message) const;
    bool came_before(Rank rank, Nanoseconds time, Nanoseconds end) const;
    bool is_thinned(Rank rank) const;
    void count_in_range(schema::Loss loss, const Call& call);

    const Tracks& tracks_;
    Matcher& matcher_;
    const std::vector<History>& histories_;
    Nanoseconds cut_;
    bool has_all_ranks_;

    // Of the call at hand.
    Nanoseconds since_ = 0;
    Arrival arrival_;
    std::vector<Partner> partners_;
    std::vector<std::pair<Collective*, size_t>> all_members_;
    std::vector<Rank> missing_;  // ranks whose side is not in the log, or a negative mark
};

}  // namespace parscope::analysis
