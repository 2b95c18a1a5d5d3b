// The bytes that one place in the program has allocated, or that go by one name: now, and when the process held most.
#pragma once

#include "record/runtime/series.hpp"
#include "record/runtime/spin_lock.hpp"
#include "schema/memory.hpp"

namespace parscope::runtime {

using HeapMetrics = schema::InProcess<schema::Heap>;
using AllocationMetrics = schema::InProcess<schema::Allocation>;

// The sum of all accounts.
HeapMetrics& heap_metrics();

// Moves those into the shared memory. A forked child's begin at 0.
void share_heap_metrics(bool is_forked);

// It counts from the start, and the collector sees it once it is shared.
//
// Each new peak has a number. An account notes what it held at a peak only when it next changes, so a peak costs the
// same however many accounts there are: one whose `peak_number` is behind the heap's still holds what it held then.
class Account {
public:
    void share(const Description<schema::Allocation>& description);
    RecordId id() const { return id_; }

    // Returns the number of the last peak before them, by which `move_to` knows these bytes.
    int64_t add(size_t bytes);
    void remove(size_t bytes);

    // As if `other` had held them all along, and had allocated them if they are a whole block.
    void move_to(Account& other, size_t bytes, int64_t after_peak, bool is_whole_block);

    // For an array that is a part of another's block.
    void count_part(size_t bytes);

private:
    AllocationMetrics& settled();

    SpinLock lock_;
    RecordId id_ = 0;
    AllocationMetrics* shared_ = nullptr;
    AllocationMetrics own_{};
};

}  // namespace parscope::runtime
