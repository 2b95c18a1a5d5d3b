// A thread's log of what lasted from one time to another and was no MPI call: a file call, a region, and so on.
//
// Spans have a share of the budget to themselves. Once it is spent only the longer ones are logged, so a span that is
// in the log has those around it there too.
#pragma once

#include "record/runtime/ring_producer.hpp"

namespace parscope::runtime {

// A value of a record type's `Span`, which no plain number becomes.
struct SpanKind {
    template <class Span>
    requires std::is_enum_v<Span>
    constexpr SpanKind(Span kind) : number(static_cast<uint16_t>(kind)) {}

    uint16_t number;
};

class Spans {
public:
    // Spans that come in bursts need a larger ring.
    void open(channel::Lane& lane, uint16_t thread, bool has_bursts = false);

    // Returns whether it was logged.
    [[gnu::always_inline]] bool add(RecordId series, SpanKind kind, Ticks start, Ticks end, uint64_t value = 0) {
        if (end >= next_look_) [[unlikely]]
            look(end);
        if (end - start >= min_length_) return write(series, kind, start, end, value, brief_);
        left_out_++;
        return false;
    }

    // For one that matters however short it is, such as a mark. These too stop, at twice the budget.
    bool add_regardless(RecordId series, SpanKind kind, Ticks start, Ticks end, uint64_t value = 0);

    // Counts those that were left out.
    void flush();

private:
    [[gnu::always_inline]] bool write(RecordId series, SpanKind kind, Ticks start, Ticks end, uint64_t value,
                                      const Ticks& brief) {
        // A signal handler may make a file call in the middle of this.
        if (is_writing_) [[unlikely]]
            return false;
        is_writing_ = true;
        std::atomic_signal_fence(std::memory_order_seq_cst);
        const bool has_room = ring_.surely_has_room() || make_room(end - start >= brief);
        if (has_room) [[likely]] {
            ring_.next() = {series, thread_, kind.number, start, end, value};
            ring_.publish();
            if (++unsettled_ >= max_unsettled) next_look_ = 0;
        }
        std::atomic_signal_fence(std::memory_order_seq_cst);
        is_writing_ = false;
        return has_room;
    }

    [[gnu::cold]] bool make_room(bool matters);
    [[gnu::cold]] void look(Ticks now);
    void adjust(Ticks now);

    static constexpr uint32_t max_unsettled = 256;

    Ticks next_look_ = 0;
    Ticks min_length_ = 0;
    Ticks brief_ = 0;  // a longer one that finds no room is reported as dropped
    uint64_t left_out_ = 0;
    uint32_t unsettled_ = 0;
    uint16_t thread_ = 0;
    bool has_bursts_ = false;
    bool is_writing_ = false;
    bool is_far_over_budget_ = false;
    RingProducer<channel::Span> ring_;
    channel::Lane* lane_ = nullptr;
};

}  // namespace parscope::runtime
