// One function, called from one place by one thread, and its counters.
#pragma once

#include <algorithm>
#include <bit>

#include "runtime/shared.hpp"

namespace parscope::runtime {

class Site {
public:
    void open(const char* function, channel::Role role, channel::CodeAddress caller, uint16_t thread);

    RecordId id() const { return id_; }

    [[gnu::always_inline]] void count_call(Ticks duration) {
        const int bucket = std::min<int>(std::bit_width(duration), buckets - 1);
        channel::CounterRecord& calls = counter(by_duration_[bucket], channel::Counted::calls, bucket);
        calls.count++;
        calls.ticks += duration;
    }

    [[gnu::always_inline]] void count_untimed_poll(Ticks estimate) {
        channel::CounterRecord& polls = counter(untimed_, channel::Counted::untimed_polls, 0);
        polls.count++;
        polls.ticks += estimate;
    }

    // A transfer's size is the greater of its two directions.
    [[gnu::always_inline]] void count_transfer(uint64_t sent, uint64_t received, Ticks duration) {
        const uint64_t size = std::max(sent, received);
        const int bucket = size == 0 ? 0 : std::min<int>(std::bit_width(size - 1) + 1, buckets - 1);
        channel::CounterRecord& sizes = counter(by_size_[bucket], channel::Counted::sizes, bucket);
        sizes.count++;
        sizes.ticks += duration;
        sizes.sent_bytes += sent;
        sizes.received_bytes += received;
    }

private:
    static constexpr int buckets = 48;

    [[gnu::always_inline]] channel::CounterRecord& counter(RecordId& id, channel::Counted what, int key) {
        if (id == 0) [[unlikely]]
            id = add_counter(what, key);
        return record<channel::CounterRecord>(id);
    }

    RecordId add_counter(channel::Counted what, int key) const;

    RecordId id_ = 0;
    RecordId untimed_ = 0;
    uint16_t thread_ = 0;
    RecordId by_duration_[buckets] = {};
    RecordId by_size_[buckets] = {};
};

}  // namespace parscope::runtime
