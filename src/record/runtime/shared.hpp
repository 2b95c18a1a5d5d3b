// The process's side of the memory that it shares with the collector. All but `share_memory` and `unshare_memory`
// may be called in a signal handler.
#pragma once

#include <cstddef>

#include "record/channel/layout.hpp"
#include "record/clock/clock.hpp"

namespace parscope::runtime {

using channel::RecordId;

// Where the shared memory begins, as far as a pointer could say it: `base + offset` is the address of that offset. The
// memory is mapped piece by piece as it is needed, so that it takes no address space in advance. A buffer lies in one
// piece.
struct Pieces {
    static constexpr size_t max_bytes = size_t{256} << 20;
    static constexpr size_t granule = size_t{64} << 10;  // a whole number of pages on every architecture

    [[gnu::always_inline]] char* operator+(size_t offset) const {
        return granules[offset / granule] + offset % granule;
    }
    bool operator==(std::nullptr_t) const { return granules[0] == nullptr; }
    Pieces& operator=(std::nullptr_t) {
        granules[0] = nullptr;
        return *this;
    }

    char* granules[max_bytes / granule] = {};
};

struct Shared {
    clock::Source clock = clock::Source::system;
    uint32_t generation = 0;  // grows with each mapping, so a forked child has another than its parent
    Pieces base;              // null while the process is not measured
};
[[gnu::visibility("hidden")]] extern constinit Shared shared;

[[gnu::always_inline]] inline Ticks ticks() { return clock::read(shared.clock); }

inline channel::Header& header() { return *reinterpret_cast<channel::Header*>(shared.base + 0); }

template <class Record>
[[gnu::always_inline]] inline Record& record(RecordId id) {
    static_assert(sizeof(Record) <= channel::record_size);
    return *reinterpret_cast<Record*>(shared.base + (channel::records_offset + size_t{id} * channel::record_size));
}

// Makes the mapping and returns its descriptor, or -1.
int share_memory();

// Pointers into the mapping stay good, but the collector sees nothing more through them, and nothing more is given out.
void unshare_memory();

// 0, with the loss counted, when there is no room.
RecordId take_record();
channel::Offset take_buffer(size_t size);

template <class Record>
RecordId add_record(const Record& content) {
    const RecordId id = take_record();
    if (id != 0) {
        record<Record>(id) = content;
        std::atomic_ref(record<Record>(id).kind).store(Record::is, std::memory_order_release);
    }
    return id;
}

// Null, with the loss counted, when there is no room.
channel::Lane* add_lane();

inline constexpr uint32_t min_capacity = 1U << 10;

// Halves a ring's capacity until it leaves enough of the memory to others.
uint32_t affordable_capacity(uint32_t wanted, size_t item_size);

// Like `take_buffer`, but only the first `committed` bytes may be used before `commit_buffer`.
channel::Offset reserve_buffer(size_t size, size_t committed);
bool commit_buffer(void* buffer, size_t size);

// Only the first page is committed, which is all that a short process fills.
template <class Item>
bool open_ring(channel::RingWriter<Item>& writer, channel::Ring<Item>& ring, uint32_t wanted) {
    constexpr uint32_t committed = 4096 / sizeof(Item);
    const uint32_t capacity = affordable_capacity(wanted, sizeof(Item));
    const channel::Offset offset = reserve_buffer(capacity * sizeof(Item), committed * sizeof(Item));
    if (offset != 0) writer.open(ring, reinterpret_cast<Item*>(shared.base + offset), offset, capacity, committed);
    return offset != 0;
}

// The rest of an open ring, the first time.
template <class Item>
bool commit_ring(channel::RingWriter<Item>& writer) {
    const std::span<Item> items = writer.uncommitted();
    if (items.empty()) return true;
    if (!commit_buffer(items.data(), items.size_bytes())) return false;
    writer.note_committed();
    return true;
}

// Describes the address's module to the collector, the first time, or else the generated code that it is in.
void share_module_of(channel::CodeAddress address);

void count_loss(schema::Loss loss, uint64_t count = 1);

// False if the collector is known to be gone.
bool wake_collector();

// When to stop waiting for it, by the monotonic clock. The timeout counts from its last sign of life, or else a
// stopped collector would hold up each thread and each rank in turn.
Nanoseconds collector_deadline(Nanoseconds timeout);

}  // namespace parscope::runtime
