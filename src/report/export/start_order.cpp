#include "report/export/start_order.hpp"

namespace parscope::exporting {
namespace {

bool refill(const ReadBatch& read, SliceBatch& batch) {
    batch.slices.clear();
    batch.parts.clear();
    return read(batch);
}

Nanoseconds latest_start_of(const SliceBatch& batch, Nanoseconds latest) {
    for (const Slice& slice : batch.slices) latest = std::max(latest, slice.start);
    return latest;
}

// Of two spans with the same times, the later one in the log is the outer one.
void sort_slices(std::vector<Slice>& slices) {
    if (!slices.empty() && slices.front().kind == Slice::span) std::ranges::reverse(slices);
    if (!std::ranges::is_sorted(slices, starts_first)) std::ranges::stable_sort(slices, starts_first);
}

}  // namespace

StartOrder::StartOrder(const ReadBatch& first_pass, ReadBatch second_pass, std::vector<Slice> more)
    : read_(std::move(second_pass)) {
    for (Nanoseconds latest = -1; refill(first_pass, batch_); latest = latest_start_of(batch_, latest)) {
        for (Slice slice : batch_.slices) {
            if (slice.start > latest) continue;
            if (!slice.parts.empty())
                slice.parts = stragglers_parts_.emplace_back(slice.parts.begin(), slice.parts.end());
            stragglers_.push_back(slice);
        }
    }
    stragglers_.insert(stragglers_.end(), more.begin(), more.end());
    sort_slices(stragglers_);
    batch_ = {};
    find_front();
}

void StartOrder::pop() {
    const bool is_straggler = next_straggler_ < stragglers_.size() && front_ == &stragglers_[next_straggler_];
    (is_straggler ? next_straggler_ : next_in_batch_)++;
    find_front();
}

void StartOrder::find_front() {
    while (read_ && next_in_batch_ == batch_.slices.size()) {
        next_in_batch_ = 0;
        if (!refill(read_, batch_)) read_ = nullptr;
        std::erase_if(batch_.slices, [&](const Slice& slice) { return slice.start <= latest_start_; });
        latest_start_ = latest_start_of(batch_, latest_start_);
        sort_slices(batch_.slices);
    }
    const Slice* usual = next_in_batch_ < batch_.slices.size() ? &batch_.slices[next_in_batch_] : nullptr;
    const Slice* straggler = next_straggler_ < stragglers_.size() ? &stragglers_[next_straggler_] : nullptr;
    front_ = straggler == nullptr || (usual != nullptr && starts_first(*usual, *straggler)) ? usual : straggler;
}

}  // namespace parscope::exporting
