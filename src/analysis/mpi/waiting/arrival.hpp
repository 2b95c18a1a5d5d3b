// When the last of a call's partners came, by the definitions in docs/waiting.md.
#pragma once

#include "analysis/mpi/waiting/history.hpp"
#include "analysis/mpi/waiting/matcher.hpp"
#include "analysis/mpi/waiting/waiting.hpp"

namespace parscope::analysis {

struct Arrival {
    Nanoseconds time = -model::never;
    TrackId track = no_track;
    WaitKind kind = WaitKind::unknown;
    const format::Part* part = nullptr;

    Nanoseconds ideal = -model::never;  // the same on an ideal network
    Nanoseconds posted = model::never;  // of the oldest transfer that the call finished
    bool is_known = true;               // no partner that is missing from the log can have come much later

    bool finishes_something() const { return posted != model::never; }
};

class Arrivals {
public:
    // What ended before `cut` is not read.
    Arrivals(const Tracks& tracks, Matcher& matcher, const std::vector<History>& histories, Nanoseconds cut);

    // `since` is when the thread began to wait: the call's start, or that of the polls before it.
    Arrival of(const Call& call, Nanoseconds since);

    uint64_t unmatched_messages = 0;
    uint64_t unmatched_collectives = 0;
    uint64_t messages_before_sent = 0;

private:
    void add_receive(const Call& call, const Link& link, Arrival& arrival);
    void add_send(const Call& call, const Link& link, bool also_receives, Arrival& arrival);
    void add_collective(const Call& call, const Link& link, Arrival& arrival);
    const Gathering::Entry* last_needed(const Call& call, const format::Part& part, Gathering& gathering,
                                        size_t entered) const;
    void add_missing_members(const Link& link, Gathering& gathering);
    Nanoseconds held_until(const Call& call, const Message& message) const;
    bool came_before(int rank, Nanoseconds time, Nanoseconds end) const;
    bool is_thinned(int rank) const;
    bool is_in_range(const Call& call) const;

    const Tracks& tracks_;
    Matcher& matcher_;
    const std::vector<History>& histories_;
    Nanoseconds cut_;
    bool has_all_ranks_;
    Nanoseconds since_ = 0;
    std::vector<int> missing_;  // ranks whose side of the call is not in the log, or a negative mark
    bool is_any_thinned_ = false;
};

}  // namespace parscope::analysis
