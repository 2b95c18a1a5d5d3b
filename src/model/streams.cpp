#include "model/streams.hpp"

namespace parscope::model {

bool EventStream::next() {
    while (!reader_.next(event, parts)) {
        while (next_block_ < blocks_.size() && blocks_[next_block_].range.to < range_.from) next_block_++;
        if (next_block_ == blocks_.size() || blocks_[next_block_].range.from > range_.to) return false;
        const format::StoredFrame& frame = blocks_[next_block_++].frame;
        std::optional<std::string> content = frame.file->content(frame.place);
        if (!content) damaged_blocks++;
        reader_.open(std::move(content).value_or(""));
    }
    const Nanoseconds own_start = event.start;
    const bool is_all_busy = event.busy == event.end - event.start;
    event.site = segment_.site(event.site);
    event.start = segment_.time(event.start);
    event.end = std::max(event.start, segment_.time(event.end));
    event.busy =
        is_all_busy ? event.end - event.start : std::clamp<Nanoseconds>(event.busy, 0, event.end - event.start);
    for (format::Part& part : parts) part.posted = part.posted == own_start ? event.start : segment_.time(part.posted);
    return true;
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
