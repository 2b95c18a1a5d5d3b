#include "record/runtime/series.hpp"

#include <algorithm>
#include <cstring>

namespace parscope::runtime {
namespace {

// Two threads may both share it, which costs only the room.
channel::Offset share_signature(RecordType& type) {
    const uint64_t earlier = type.shared_at.load(std::memory_order_acquire);
    if (earlier >> 32 == shared.generation) return static_cast<channel::Offset>(earlier);
    const channel::Offset offset = take_buffer(type.signature.size());
    if (offset == 0) return 0;
    memcpy(shared.base + offset, type.signature.data(), type.signature.size());
    type.shared_at.store(uint64_t{shared.generation} << 32 | offset, std::memory_order_release);
    return offset;
}

std::string_view as_stored(std::string_view text) {
    text = {text.data(), std::min<size_t>(text.size(), channel::max_text_size)};
    return {text.data(), std::min(text.size(), text.find('\0'))};
}

}  // namespace

RecordId share_series(RecordType& type, std::span<const std::string_view> labels, channel::SeriesRecord series) {
    series.signature = share_signature(type);
    series.signature_size = type.signature.size();
    for (const std::string_view label : labels) series.labels_size += as_stored(label).size() + 1;
    series.metrics = series.signature == 0 ? 0 : take_buffer(type.metrics_size + series.labels_size);
    if (series.metrics == 0) return 0;
    series.labels = series.metrics + type.metrics_size;
    char* end = shared.base + series.labels;
    for (const std::string_view label : labels) end = std::ranges::copy(as_stored(label), end).out + 1;
    if (series.place != 0) share_module_of(series.place);
    return add_record(series);
}

}  // namespace parscope::runtime
