// Decides which calls are logged once the log's budget is spent. Waiting can be worked out only where both sides of a
// message were logged, and ranks cannot talk, so each applies rules that tend to choose the same calls:
//
// - Windows. Time is cut into slots, counted from the last collective that all ranks left together. A slot's number
//   decides whether a window of consecutive calls begins there, so that a rank with less to spend keeps a subset of
//   the windows of a rank with more.
// - Long calls, and the few calls after a long call or a long gap. Those are the late side, whose own call is short.
//
// Each rule gets half of an allowance that grows with the logarithm of the run's age.
#pragma once

#include <atomic>
#include <cstdint>

#include "record/clock/clock.hpp"

namespace parscope::runtime {

// What a process's threads share.
struct Budget {
    uint64_t events = 0;      // 0 keeps every call
    bool is_default = false;  // the user has chosen none
    Ticks started = 0;
    double nanoseconds_per_tick = 1;
    Nanoseconds (*wall)() = clock::wall;

    std::atomic<uint64_t> spent{0};
    std::atomic<uint64_t> spent_on_spans{0};
    std::atomic<uint32_t> threads{0};
    std::atomic<uint64_t> epoch{0};  // how many collectives all ranks have left together
    std::atomic<Nanoseconds> epoch_start{0};

    // One collector stores the logs of a node's ranks, so the default is less in a job of many. All ranks must agree.
    void share_out(int ranks);

    // How much of `events` has been granted by `age`, in seconds.
    double granted(double age) const;

    // What that has earned besides, and what both grow by in a second.
    double earned(double age) const;
    double income(double age) const;
};

// One thread's decisions.
class Thinning {
public:
    void open(Budget& budget);
    void close();

    // `posts` says that the call only starts a transfer. Any number of those may precede the call that matters.
    [[gnu::always_inline]] bool keeps(Ticks previous_end, Ticks end, bool posts) {
        if (end >= next_look_) [[unlikely]]
            look(end);
        if (window_ > 0) {
            window_--;
            rule_ = by_window;
            return true;
        }
        if (end - previous_end >= long_ticks_) [[unlikely]]
            following_ = follow_credit;
        if (following_ <= 0) [[likely]]
            return false;
        following_ -= posts ? 1 : follow_cost;
        rule_ = by_length;
        return true;
    }

    // Pays for the call that was last kept.
    [[gnu::always_inline]] void spend(uint32_t events) {
        spent_[rule_] += events;
        unsettled_ += events;
        if (unsettled_ > max_unsettled) next_look_ = 0;
    }

    // The thread left, at `end`, a collective that no rank of the world can leave before all have entered.
    void synchronise(Ticks end);

private:
    enum Rule { by_window, by_length };
    static constexpr int32_t follow_cost = 32;
    static constexpr int32_t follow_credit = 3 * follow_cost;
    static constexpr uint32_t max_unsettled = 128;

    void look(Ticks now);
    void settle(double age);
    void adjust(double age, double balance);
    void pass_slots(Ticks now, Nanoseconds time);
    Ticks ticks_in(double nanoseconds) const;

    Ticks next_look_ = 0;
    Ticks long_ticks_ = 0;
    int64_t window_ = 0;  // calls left in it
    int32_t following_ = 0;
    Rule rule_ = by_window;
    uint32_t unsettled_ = 0;
    uint64_t spent_[2] = {};  // in this period

    Budget* budget_ = nullptr;
    bool thinned_ = false;
    Ticks slot_ticks_ = 0;      // these two keep floating point out of each collective call
    uint64_t tick_length_ = 0;  // nanoseconds, in fixed point
    clock::Anchor anchor_;      // on the wall clock
    uint64_t epoch_ = 0;
    int64_t slot_ = -1;
    uint64_t chance_ = 0;  // a slot with a lower random draw begins a window

    double period_start_ = 0;
    uint64_t slots_ = 0;  // in this period
    uint64_t windows_ = 0;
    double window_cost_ = 0;
};

}  // namespace parscope::runtime
