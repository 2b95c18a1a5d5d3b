#include "model/streams.hpp"

namespace parscope::model {

bool EventStream::open_block() {
    while (next_block_ < blocks_.size() && blocks_[next_block_].range.to < range_.from) next_block_++;
    if (next_block_ == blocks_.size() || blocks_[next_block_].range.from > range_.to) return false;
    const format::StoredFrame& frame = blocks_[next_block_++].frame;
    std::optional<std::string> content = frame.file->content(frame.place);
    if (!content) damaged_blocks++;
    reader_.open(std::move(content).value_or(""));
    return true;
}

bool EventStream::read_batch() {
    constexpr size_t batch = 64;
    events_.resize(batch);
    parts_.clear();
    part_ends_.assign(1, 0);
    next_event_ = 0;
    while (part_ends_.size() <= batch) {
        if (reader_.next(events_[part_ends_.size() - 1], parts_)) {
            part_ends_.push_back(parts_.size());
        } else if (!open_block()) {
            break;
        }
    }
    events_.resize(part_ends_.size() - 1);
    for (format::Event& read : events_) {
        const bool is_all_busy = read.busy == read.end - read.start;
        read.site = segment_.site(read.site);
        read.start = segment_.time(read.start);
        read.end = std::max(read.start, segment_.time(read.end));
        read.busy = is_all_busy ? read.end - read.start : std::clamp<Nanoseconds>(read.busy, 0, read.end - read.start);
    }
    for (format::Part& part : parts_) part.posted = segment_.time(part.posted);
    return !events_.empty();
}

std::vector<format::Sample> samples_of(const Process& process, const Thread& thread, uint64_t& damaged_blocks) {
    const Segment& segment = *process.segment;
    std::vector<format::Sample> samples;
    for (const StoredBlock& block : thread.samples) {
        if (block.range.to < segment.range.from || block.range.from > segment.range.to) continue;
        const std::optional<std::string> content = block.frame.file->content(block.frame.place);
        if (!content) damaged_blocks++;
        for (format::Sample sample : format::read_samples(content.value_or(""))) {
            sample.time = segment.time(sample.time);
            sample.site = segment.site(sample.site);
            sample.stack = sample.stack < segment.stacks.size() ? segment.stacks[sample.stack] : 0;
            if (sample.time >= segment.range.from && sample.time < segment.range.to) samples.push_back(sample);
        }
    }
    return samples;
}

}  // namespace parscope::model
