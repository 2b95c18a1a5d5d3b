#include "store/model/streams.hpp"

#include "store/model/selection.hpp"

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
    do {
        next_event_ = 0;
        while (!reader_.read(batch_))
            if (!open_block()) return false;
        passed_ -= next_event_ = std::min(passed_, batch_.size);
    } while (next_event_ == batch_.size);
    for (format::Event& read : std::span(batch_.events).first(batch_.size)) {
        read.site = segment_.site(read.site);
        convert_times(read, [&](Nanoseconds time) { return segment_.time(time); });
    }
    for (format::Part& part : std::span(batch_.parts).first(batch_.part_ends[batch_.size]))
        part.posted = segment_.time(part.posted);
    return true;
}

bool is_selected(const Process& process, const format::Event& event) {
    const Range range = process.segment->range;
    return event.end >= range.from && event.start <= range.to && (!process.periods || process.periods->touches(event));
}

std::vector<format::Sample> samples_of(const Process& process, const Thread& thread, uint64_t& damaged_blocks,
                                       Range range) {
    const Segment& segment = *process.segment;
    range = range.within(segment.range);
    std::vector<format::Sample> samples;
    for (const StoredBlock& block : thread.samples) {
        if (block.range.to < range.from || block.range.from > range.to) continue;
        const std::optional<std::string> content = block.frame.file->content(block.frame.place);
        if (!content) damaged_blocks++;
        for (format::Sample sample : format::read_samples(content.value_or(""))) {
            sample.time = segment.time(sample.time);
            sample.site = segment.site(sample.site);
            sample.stack = sample.stack < segment.stacks.size() ? segment.stacks[sample.stack] : StackId(0);
            if (sample.time >= range.from && sample.time < range.to &&
                (!process.periods || process.periods->has(sample.time)))
                samples.push_back(sample);
        }
    }
    return samples;
}

uint64_t for_each_span(const Process& process, const Thread& thread, Range range,
                       const std::function<void(const Series&, const format::Span&)>& visit) {
    const Periods* periods = range.is_all() ? nullptr : process.periods.get();
    uint64_t damaged_blocks = 0;
    for (const StoredBlock& block : thread.spans) {
        if (block.range.to < range.from || block.range.from > range.to) continue;
        const std::optional<std::string> content = block.frame.file->content(block.frame.place);
        if (!content) damaged_blocks++;
        for (format::Span span : format::read_spans(content.value_or(""))) {
            span.start = process.segment->time(span.start);
            span.end = std::max(span.start, process.segment->time(span.end));
            if (periods != nullptr && !periods->touches(Range{span.start, span.end})) continue;
            const Series* series = process.find_series(span.series);
            if (series != nullptr && span.end >= range.from && span.start <= range.to) visit(*series, span);
        }
    }
    return damaged_blocks;
}

}  // namespace parscope::model
