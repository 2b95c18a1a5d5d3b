// The rules of the split: when the last of a call's partners came, by the definitions in docs/waiting.md.
#pragma once

#include "analysis/mpi/waiting/absence.hpp"
#include "schema/losses.hpp"

namespace parscope::analysis {

enum class WaitKind : uint8_t {
    unknown,
    late_sender,
    late_receiver,
    collective,
    late_target,
    late_origin,
    no_progress,
    lock,
    finalize
};

struct Arrival {
    // Of the last partner.
    Nanoseconds time = -model::never;
    TrackId track = no_track;
    WaitKind kind = WaitKind::unknown;
    const format::Part* part = nullptr;

    Nanoseconds posted = model::never;  // of the oldest transfer that the call finished
    bool is_known = true;               // no partner that is missing from the log can have come much later
    bool names_targets = false;

    // All that it needed, since on an ideal network another may be the last. To list every member for each member would
    // take quadratic time, so an operation that needs all is given with the number of its entries by the call's end.
    std::span<const Partner> partners;
    std::span<const std::pair<Collective*, size_t>> all_members;

    bool finishes_something() const { return posted != model::never; }
};

// Each kind of a call's parts has a rule, `add_...`. A rule calls `needs` for each partner that it finds, and adds to
// `missing_` each that is not in the log. The later passes go by that alone.
//
// The rules run in two rounds. The first has the partners that the standard makes a call wait for. The second asks, of
// the time that is left, whether the library has held the call for some other rank.
class Arrivals {
public:
    // What ended before `cut` is not read.
    Arrivals(const Tracks& tracks, Matcher& matcher, const std::vector<History>& histories,
             const std::vector<Splitting>& splitting, Nanoseconds cut);

    // `since` is when the thread began to wait: the call's start, or that of the polls before it. The result is valid
    // until the next.
    const Arrival& of(const Call& call, Nanoseconds since);

    schema::LossCounts losses;
    bool is_any_thinned = false;

private:
    // No MPI holds back a smaller message until its receive is posted, unless it is told to.
    static constexpr uint64_t min_held_bytes = 4000;

    // Marks for a side that is missing.
    static constexpr Rank of_unknown_rank = -1;
    static constexpr Rank before_cut = -2;

    // With more ranks, it is not worth asking of each whether it can have been late.
    static constexpr size_t max_asked = 256;

    void needs(Partner partner, WaitKind kind, const Link& link) {
        partners_.push_back(partner);
        if (partner.time <= arrival_.time) return;
        arrival_.time = partner.time;
        arrival_.track = partner.track;
        arrival_.kind = kind;
        arrival_.part = &link.part;
    }

    // arrival.cpp
    Range unexplained(const Call& call, const Link& link) const;
    bool was_held(Range call, Nanoseconds until) const;
    bool may_be_held(Range call) const { return was_held(call, call.to); }
    bool needs_if_held(Range call, Partner partner, WaitKind kind, const Link& link);
    void add_receive(const Call& call, const Link& link);
    void add_send(const Call& call, const Link& link, bool also_receives);
    void add_holds(const Call& call);
    void add_held_send(Range call, const Link& link);
    void add_held_receive(Range call, const Link& link);
    bool came_before(Rank rank, Nanoseconds time, Nanoseconds end) const;
    bool is_thinned(Rank rank) const;
    void count_in_range(schema::Loss loss, const Call& call);

    // arrival_in_collectives.cpp
    void add_collective(const Call& call, uint32_t which);
    bool add_neighbours(const Call& call, uint32_t which, Collective& collective);
    bool add_late_members(const Call& call, const Link& link, Collective& collective, size_t entered);
    void add_absent_members(const Call& call, uint32_t which, Range left);
    const Collective::Member* last_needed(const Call& call, schema::Needs whom, Rank peer, Collective& collective,
                                          size_t entered) const;
    void add_missing_members(const Link& link, Collective& collective);
    void add_missing(const Call& call, const Link& link, Collective& collective, std::optional<Rank> rank);

    // arrival_in_windows.cpp
    void add_signal(const Call& call, const Link& link);
    void add_target(const Call& call, const Link& link, Range left);
    void add_unlogged(Rank rank);

    const Tracks& tracks_;
    Matcher& matcher_;
    const std::vector<History>& histories_;
    Absences absences_;
    Nanoseconds cut_;
    bool has_all_ranks_;
    Nanoseconds max_latency_;

    // Of the call at hand.
    Nanoseconds since_ = 0;
    uint64_t bytes_ = 0;
    Arrival arrival_;
    std::vector<Partner> partners_;
    std::vector<std::pair<Collective*, size_t>> all_members_;
    std::vector<Rank> missing_;  // ranks whose side is not in the log, or a negative mark
};

}  // namespace parscope::analysis
