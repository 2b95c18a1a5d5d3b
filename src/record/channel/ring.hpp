// A queue in shared memory, from one thread of the program to the collector.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <span>

namespace parscope::channel {

// Both positions count items and never wrap. Each has its own cache line, as each has its own writer.
template <class Item>
struct Ring {
    alignas(64) std::atomic<uint64_t> written;
    uint32_t items;     // their offset in the mapping, set before anything is written
    uint32_t capacity;  // a power of two
    alignas(64) std::atomic<uint64_t> taken;
};

// The program's end. It looks at the collector's position only once a quarter of the ring.
template <class Item>
class RingWriter {
public:
    // Only the first `committed` items have memory, until `note_committed`.
    void open(Ring<Item>& ring, Item* items, uint32_t offset, uint32_t capacity, uint32_t committed) {
        ring.items = offset;
        ring.capacity = capacity;
        ring_ = &ring;
        items_ = items;
        mask_ = capacity - 1;
        limit_ = committed;
        is_committed_ = false;
    }

    std::span<Item> uncommitted() const { return {items_, is_committed_ ? 0 : mask_ + 1}; }

    void note_committed() {
        is_committed_ = true;
        limit_ = std::max(limit_, (mask_ + 1) / 4);
    }

    bool is_open() const { return ring_ != nullptr; }
    bool surely_fits(uint64_t count) const { return position_ + count <= limit_; }

    // Whether the collector is worth waking. It mostly comes by itself before that, when other nodes' do.
    bool is_filling(uint64_t count) const { return position_ + count - taken() > (mask_ + 1) / 4; }

    // Takes a fresh look, once all is committed.
    bool fits(uint64_t count, uint64_t reserved = 0) {
        const uint64_t end = taken() + mask_ + 1 - reserved;
        const uint64_t next_look = (is_filling(count) ? position_ + count : taken()) + (mask_ + 1) / 4;
        limit_ = end < next_look ? end : next_look;
        return surely_fits(count);
    }

    bool is_full() const { return is_committed_ ? position_ - taken() > mask_ : position_ == limit_; }
    uint64_t taken() const { return ring_->taken.load(std::memory_order_acquire); }
    Item& next() { return items_[position_++ & mask_]; }
    void publish() { ring_->written.store(position_, std::memory_order_release); }

private:
    uint64_t position_ = 0;
    uint64_t limit_ = 0;
    uint64_t mask_ = 0;
    Item* items_ = nullptr;
    Ring<Item>* ring_ = nullptr;
    bool is_committed_ = false;
};

}  // namespace parscope::channel
