// A thread's event log. Every call but a reading of MPI's clock is accounted for in it: by an event of its own, or in a
// streak of failed polls, or among those that were skipped before the next event.
#pragma once

#include "record/runtime/ring_producer.hpp"

namespace parscope::runtime {

class Log {
public:
    void open(channel::Lane& lane, uint16_t thread);
    void close();
    bool is_open() const { return lane_ != nullptr; }

    // Commits the buffer, so that the first call need not.
    void prepare();

    // Whether the event that ended at `end` is to be logged. Either way, `finish` must follow.
    [[gnu::always_inline]] bool keeps(Ticks end, bool posts) {
        if (!thinning_.keeps(previous_end_, end, posts)) return false;
        return skipped_.count == 0 || write_skipped();
    }

    [[gnu::always_inline]] void add(const channel::Part& part) {
        if (!has_room()) {
            incomplete_ = true;
            return;
        }
        ring_.next().part = part;
        ring_.publish();
        parts_++;
    }

    [[gnu::always_inline]] void finish(bool kept, schema::EventKind kind, RecordId site, Ticks start, Ticks end,
                                       Ticks busy, uint64_t calls) {
        if (kept && write(kind, site, start, end, busy, calls)) {
            skipped_.start = end;
        } else {
            skipped_.count += calls;
            skipped_.busy += busy;
            skipped_.site = site;
        }
        previous_end_ = end;
        events_++;
    }

    // How many have finished, logged or not.
    uint64_t events() const { return events_; }

    // Accounts for the calls skipped so far.
    void flush();

    void synchronise(Ticks end) { thinning_.synchronise(end); }

private:
    [[gnu::always_inline]] bool has_room() { return ring_.surely_has_room() || make_room(); }

    [[gnu::always_inline]] bool write(schema::EventKind kind, RecordId site, Ticks start, Ticks end, Ticks busy,
                                      uint64_t calls) {
        if (incomplete_ || !has_room()) [[unlikely]]
            return drop();
        ring_.next().event = {false, kind, thread_, site,
                              start, end,  busy,    kind == schema::EventKind::call ? parts_ : calls};
        ring_.publish();
        thinning_.spend(1 + parts_);
        parts_ = 0;
        return true;
    }

    bool write_skipped();
    [[gnu::cold]] bool make_room();
    [[gnu::cold]] bool drop();

    Ticks previous_end_ = 0;
    uint64_t events_ = 0;
    struct {
        uint64_t count = 0;
        Ticks busy = 0;
        Ticks start = 0;
        RecordId site = 0;
    } skipped_;
    uint32_t parts_ = 0;
    uint16_t thread_ = 0;
    bool incomplete_ = false;
    Thinning thinning_;
    RingProducer<channel::LogItem> ring_;
    channel::Lane* lane_ = nullptr;
};

}  // namespace parscope::runtime
