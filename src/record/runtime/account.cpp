#include "record/runtime/account.hpp"

#include <algorithm>

#include "record/runtime/shared.hpp"

namespace parscope::runtime {
namespace {

constinit HeapMetrics unshared_heap{};
constinit HeapMetrics* heap = &unshared_heap;

int64_t peak_number() { return std::atomic_ref(heap->peak_number).load(std::memory_order_relaxed); }

void count_allocation(AllocationMetrics& metrics, size_t bytes) {
    metrics.allocations++;
    metrics.bytes += bytes;
    metrics.largest = std::max<int64_t>(metrics.largest, bytes);
}

}  // namespace

HeapMetrics& heap_metrics() { return *heap; }

void share_heap_metrics(bool is_forked) {
    HeapMetrics* const metrics = add_series<schema::Heap>({}).metrics;
    *metrics = is_forked ? HeapMetrics{} : unshared_heap;
    heap = metrics;
}

void Account::share(const Description<schema::Allocation>& description) {
    const auto series = add_series(description);
    if (series.id == 0) return;
    const Locked locked(lock_);
    *series.metrics = own_;
    shared_ = series.metrics;
    id_ = series.id;
}

// Under the lock, before any change.
AllocationMetrics& Account::settled() {
    AllocationMetrics& metrics = shared_ != nullptr ? *shared_ : own_;
    if (const int64_t latest = peak_number(); metrics.peak_number != latest) {
        metrics.at_peak = metrics.live;
        std::atomic_ref(metrics.peak_number).store(latest, std::memory_order_release);
    }
    return metrics;
}

int64_t Account::add(size_t bytes) {
    const auto more = static_cast<int64_t>(bytes);
    const Locked locked(lock_);
    AllocationMetrics& metrics = settled();
    count_allocation(metrics, bytes);
    if (shared_ != nullptr) metrics.last = ticks();
    metrics.live += more;
    const int64_t live = std::atomic_ref(heap->live).fetch_add(more, std::memory_order_relaxed) + more;
    const std::atomic_ref peak(heap->peak);
    for (int64_t earlier = peak.load(std::memory_order_relaxed); live > earlier;) {
        if (!peak.compare_exchange_weak(earlier, live, std::memory_order_relaxed)) continue;
        add_atomically(heap->peak_number, 1);
        break;
    }
    return metrics.peak_number;
}

void Account::remove(size_t bytes) {
    const Locked locked(lock_);
    settled().live -= static_cast<int64_t>(bytes);
    add_atomically(heap->live, -static_cast<int64_t>(bytes));
}

void Account::move_to(Account& other, size_t bytes, int64_t after_peak, bool is_whole_block) {
    const auto moved = static_cast<int64_t>(bytes);
    const auto change = [&](Account& account, int64_t more) {
        const Locked locked(account.lock_);
        AllocationMetrics& metrics = account.settled();
        metrics.live += more;
        if (after_peak < metrics.peak_number) metrics.at_peak += more;
        if (is_whole_block && more > 0) count_allocation(metrics, bytes);
        if (is_whole_block && more < 0) {
            metrics.allocations--;
            metrics.bytes -= bytes;
        }
    };
    change(*this, -moved);
    change(other, moved);
}

void Account::count_part(size_t bytes) {
    const Locked locked(lock_);
    AllocationMetrics& metrics = settled();
    metrics.largest = std::max<int64_t>(metrics.largest, bytes);
}

}  // namespace parscope::runtime
