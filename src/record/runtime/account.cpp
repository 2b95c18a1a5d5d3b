#include "record/runtime/account.hpp"

#include <algorithm>

namespace parscope::runtime {
namespace {

constinit HeapFigures unshared_heap{};
constinit HeapFigures* heap = &unshared_heap;

int64_t peak_number() { return std::atomic_ref(heap->peak_number).load(std::memory_order_relaxed); }

void count_allocation(AccountFigures& figures, size_t bytes) {
    figures.allocations++;
    figures.bytes += bytes;
    figures.largest = std::max<int64_t>(figures.largest, bytes);
}

}  // namespace

HeapFigures& heap_figures() { return *heap; }

void share_heap_figures(bool is_forked) {
    HeapFigures* const figures = add_entry<HeapFigures>({}).figures;
    *figures = is_forked ? HeapFigures{} : unshared_heap;
    heap = figures;
}

void Account::share(const Description& description) {
    const Entry<AccountFigures> entry = add_entry<AccountFigures>(description);
    if (entry.id == 0) return;
    const Locked locked(lock_);
    *entry.figures = own_;
    shared_ = entry.figures;
    id_ = entry.id;
}

// Under the lock, before any change.
AccountFigures& Account::settled() {
    AccountFigures& figures = shared_ != nullptr ? *shared_ : own_;
    if (const int64_t latest = peak_number(); figures.peak_number != latest) {
        figures.at_peak = figures.live;
        std::atomic_ref(figures.peak_number).store(latest, std::memory_order_release);
    }
    return figures;
}

int64_t Account::add(size_t bytes) {
    const auto more = static_cast<int64_t>(bytes);
    const Locked locked(lock_);
    AccountFigures& figures = settled();
    count_allocation(figures, bytes);
    figures.live += more;
    const int64_t live = std::atomic_ref(heap->live).fetch_add(more, std::memory_order_relaxed) + more;
    const std::atomic_ref peak(heap->peak);
    for (int64_t earlier = peak.load(std::memory_order_relaxed); live > earlier;) {
        if (!peak.compare_exchange_weak(earlier, live, std::memory_order_relaxed)) continue;
        add_atomically(heap->peak_number, 1);
        break;
    }
    return figures.peak_number;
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
        AccountFigures& figures = account.settled();
        figures.live += more;
        if (after_peak < figures.peak_number) figures.at_peak += more;
        if (is_whole_block && more > 0) count_allocation(figures, bytes);
        if (is_whole_block && more < 0) {
            figures.allocations--;
            figures.bytes -= bytes;
        }
    };
    change(*this, -moved);
    change(other, moved);
}

void Account::count_part(size_t bytes) {
    const Locked locked(lock_);
    AccountFigures& figures = settled();
    figures.largest = std::max<int64_t>(figures.largest, bytes);
}

}  // namespace parscope::runtime
