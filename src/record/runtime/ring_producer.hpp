// A thread's end of a ring. When that is full, a trace waits for the collector, and any other run does not.
#pragma once

#include <ctime>

#include "record/runtime/guards.hpp"
#include "record/runtime/own_stack.hpp"
#include "record/runtime/shared.hpp"
#include "record/runtime/thinning.hpp"

namespace parscope::runtime {

[[gnu::visibility("hidden")]] extern constinit Budget budget;

template <class Item>
class RingProducer {
public:
    bool is_prepared() const { return writer_.is_open() || has_no_buffer_; }

    void prepare(channel::Ring<Item>& ring, uint32_t capacity) {
        on_own_stack(
            [&] { has_no_buffer_ = !open_ring(writer_, ring, capacity) && !open_ring(writer_, ring, min_capacity); });
    }

    // After `prepare`. Otherwise `make_room` does it when the first page is full.
    bool commit() {
        has_no_buffer_ = has_no_buffer_ || !commit_ring(writer_);
        return !has_no_buffer_;
    }

    [[gnu::always_inline]] bool surely_has_room() const { return writer_.surely_fits(1); }

    // After `prepare`. It fails if no more than `reserved` items are free.
    [[gnu::cold]] bool make_room(uint32_t reserved = 0) {
        if (writer_.surely_fits(1)) return true;
        if (!commit()) return false;
        if (writer_.surely_fits(1)) return true;
        if (writer_.taken() == stuck_at_) return false;
        const bool collector_lives = !writer_.is_filling(1) || wake_collector();
        if (writer_.fits(1, reserved) || (budget.events == 0 && collector_lives && wait_for_room())) return true;
        stuck_at_ = writer_.taken();
        return false;
    }

    // For one item, where `make_room` has failed.
    bool has_reserved_room() const { return writer_.is_open() && !writer_.is_full(); }

    [[gnu::always_inline]] Item& next() { return writer_.next(); }
    [[gnu::always_inline]] void publish() { writer_.publish(); }

private:
    // Only while there is hope.
    bool wait_for_room() {
        constexpr Nanoseconds timeout = 5 * clock::second;
        const ReentrancyGuard guard;
        const Nanoseconds start = clock::monotonic();
        const Nanoseconds deadline = collector_deadline(timeout);
        Nanoseconds waited = 0;
        while (!writer_.fits(1) && start + waited < deadline && wake_collector()) {
            const timespec pause{0, 200 * clock::microsecond};
            nanosleep(&pause, nullptr);
            waited = clock::monotonic() - start;
        }
        count_loss(schema::Loss::trace_stall_ns, waited);
        return writer_.surely_fits(1);
    }

    channel::RingWriter<Item> writer_;
    bool has_no_buffer_ = false;
    uint64_t stuck_at_ = UINT64_MAX;  // where the collector stood when it was given up on
};

}  // namespace parscope::runtime
