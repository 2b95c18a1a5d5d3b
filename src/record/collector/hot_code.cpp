#include "record/collector/hot_code.hpp"

#include <algorithm>
#include <utility>

#include "record/loops/decode.hpp"

namespace parscope::collector {

void HotCode::add(const loops::Weighed& location) {
    locations_.resize(size_t{location.place.location} + 1);
    locations_.back() = location;
}

// The weights come from the process, and so may be anything.
void HotCode::weigh(std::span<const LocationId> frames, int64_t weight, bool has_innermost) {
    weight = std::clamp<int64_t>(weight, 0, INT32_MAX);
    all_ += weight;
    for (const LocationId frame : frames)
        if (frame < locations_.size()) locations_[frame].weight.total += weight;
    if (has_innermost && !frames.empty() && frames.back() < locations_.size())
        locations_[frames.back()].weight.self += weight;
}

void HotCode::decode(WorkQueue& queue) {
    if (all_ - all_when_decoded_ <= all_ / 100) return;
    all_when_decoded_ = all_;
    std::vector<loops::Weighed> sampled = locations_;
    std::erase_if(sampled, [](const loops::Weighed& location) { return location.names == nullptr; });
    queue.perform([this, all = all_, sampled = std::move(sampled)] {
        std::vector<loops::HotFunction> functions =
            loops::decode_hot_functions(sampled, all, loops::own_vectors().sve_bits);
        const std::lock_guard lock(mutex_);
        decoded_ = std::move(functions);
    });
}

std::vector<loops::HotFunction> HotCode::take() {
    const std::lock_guard lock(mutex_);
    return std::exchange(decoded_, {});
}

}  // namespace parscope::collector
