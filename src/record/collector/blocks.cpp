#include "record/collector/blocks.hpp"

namespace parscope::collector {

using format::FrameKind;

template <class Writer>
void Blocks::note_row(uint32_t thread, Writer& writer, FrameKind kind) {
    open_rows_++;
    if (writer.block().count < block_rows) return;
    Full& full = full_.emplace_back(Full{writer.block(), make_frame(kind, writer.content())});
    full.block.thread = thread;
    full_bytes_ += full.frame.size();
    open_rows_ -= block_rows;
    writer.clear();
}

void Blocks::add(uint32_t thread, const format::Event& event, std::span<const format::Part> parts) {
    if (last_events_ == nullptr || last_events_->first != thread) last_events_ = &*events_.try_emplace(thread).first;
    last_events_->second.add(event, parts);
    note_row(thread, last_events_->second, FrameKind::events);
}

void Blocks::add(uint32_t thread, const format::Sample& sample) {
    format::SampleWriter& writer = samples_[thread];
    writer.add(sample);
    note_row(thread, writer, FrameKind::samples);
}

void Blocks::add(uint32_t thread, const format::Span& span) {
    format::SpanWriter& writer = spans_[thread];
    writer.add(span);
    note_row(thread, writer, FrameKind::spans);
}

void Blocks::copy_to(format::ProcessUpdate& update, OwnedFrames& frames) const {
    const auto copy = [&](format::Block block, uint32_t thread, const std::string& frame) {
        block.thread = thread;
        block.frame = frames.count++;
        update.blocks.push_back(block);
        frames.bytes += frame;
    };
    for (const Full& full : full_) copy(full.block, full.block.thread, full.frame);
    const auto copy_open = [&](const auto& writers, FrameKind kind) {
        for (const auto& [thread, writer] : writers)
            if (writer.block().count != 0) copy(writer.block(), thread, make_frame(kind, writer.content()));
    };
    copy_open(events_, FrameKind::events);
    copy_open(samples_, FrameKind::samples);
    copy_open(spans_, FrameKind::spans);
}

uint64_t Blocks::clear() {
    const uint64_t rows = open_rows_ + full_.size() * block_rows;
    *this = {};
    return rows;
}

}  // namespace parscope::collector
