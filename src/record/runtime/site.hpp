// One function, called from one place by one thread, and its counters.
#pragma once

#include <algorithm>

#include "record/runtime/shared.hpp"

namespace parscope::runtime {

class Site {
public:
    void open(const char* function, schema::Role role, channel::CodeAddress caller, uint16_t thread,
              const char* method = "");

    RecordId id() const { return id_; }

    [[gnu::always_inline]] void count_call(Ticks duration) {
        if (duration >> schema::min_duration_key == 0) [[likely]] {
            count_call(schema::min_duration_key, duration);
        } else {
            count_call(schema::duration_key(duration), duration);
        }
    }

    // Polls or local calls that were not timed, and what they, or earlier ones, are taken to have lasted.
    [[gnu::always_inline]] void count_untimed(uint64_t calls, Ticks estimate) {
        Counter& untimed = counter(untimed_, schema::Counted::untimed_polls, 0);
        untimed.count += calls;
        untimed.ticks += estimate;
    }

    // A transfer's size is the greater of its two directions.
    [[gnu::always_inline]] void count_transfer(uint64_t sent, uint64_t received, Ticks duration) {
        const size_t bucket = schema::size_key(std::max(sent, received));
        Counter& sizes = counter(by_size_[bucket], schema::Counted::sizes, bucket);
        sizes.count++;
        sizes.ticks += duration;
        sizes.sent_bytes += sent;
        sizes.received_bytes += received;
    }

    // For one that was cancelled. It keeps its time.
    void take_back_transfer(uint64_t sent) {
        Counter* sizes = by_size_[schema::size_key(sent)];
        if (sizes == nullptr) return;
        sizes->count--;
        sizes->sent_bytes -= sent;
    }

private:
    using Counter = channel::CounterRecord;
    static constexpr size_t buckets = 65;

    [[gnu::always_inline]] Counter& counter(Counter*& known, schema::Counted what, size_t key) {
        if (known == nullptr) [[unlikely]]
            return add_counter(known, what, static_cast<int>(key));
        return *known;
    }

    [[gnu::always_inline]] void count_call(size_t bucket, Ticks duration) {
        Counter& calls = counter(by_duration_[bucket], schema::Counted::calls, bucket);
        calls.count++;
        calls.ticks += duration;
    }

    [[gnu::cold]] Counter& add_counter(Counter*& known, schema::Counted what, int key) const;

    RecordId id_ = 0;
    uint16_t thread_ = 0;
    Counter* untimed_ = nullptr;
    Counter* by_duration_[buckets] = {};
    Counter* by_size_[buckets] = {};
};

}  // namespace parscope::runtime
