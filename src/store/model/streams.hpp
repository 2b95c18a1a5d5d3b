// A thread's events, samples and spans, read from the run a block at a time, in the run's numbers and times.
#pragma once

#include <functional>

#include "store/format/events.hpp"
#include "store/format/samples.hpp"
#include "store/format/spans.hpp"
#include "store/model/run.hpp"

namespace parscope::model {

// Puts an event on another clock.
template <class Convert>
[[gnu::always_inline]] inline void convert_times(format::Event& event, const Convert& convert) {
    const bool is_all_busy = event.busy == event.end - event.start;
    event.start = convert(event.start);
    event.end = std::max(event.start, convert(event.end));
    event.busy =
        is_all_busy ? event.end - event.start : std::clamp<Nanoseconds>(event.busy, 0, event.end - event.start);
}

class EventStream {
public:
    // It may begin before `range` and end after it.
    EventStream(const Process& process, const Thread& thread, Range range = {})
        : segment_(*process.segment), blocks_(thread.events), range_(range) {}

    // Some of a thread's blocks, without their first `passed` events.
    EventStream(const Segment& segment, std::span<const StoredBlock> blocks, uint64_t passed)
        : segment_(segment), blocks_(blocks), passed_(passed) {}

    // False at the end.
    bool next() {
        if (next_event_ == batch_.size && !read_batch()) return false;
        event = batch_.events[next_event_];
        parts = batch_.parts_of(next_event_++);
        return true;
    }

    format::Event event;
    std::span<format::Part> parts;
    uint64_t damaged_blocks = 0;

private:
    bool read_batch();
    bool open_block();

    const Segment& segment_;
    std::span<const StoredBlock> blocks_;
    Range range_;
    uint64_t passed_ = 0;
    size_t next_block_ = 0;
    format::EventReader reader_;
    format::EventBatch batch_;
    size_t next_event_ = 0;
};

// Whether any of it lies in the range of the process's segment, and in what was selected there.
bool is_selected(const Process& process, const format::Event& event);

// Those in both `range` and that of the process's segment, in order. It adds to `damaged_blocks`.
std::vector<format::Sample> samples_of(const Process& process, const Thread& thread, uint64_t& damaged_blocks,
                                       Range range = {});

// Those that reach into `range`, and unless that is all into what was selected, in the order of their ends. Returns how
// many blocks were damaged.
uint64_t for_each_span(const Process& process, const Thread& thread, Range range,
                       const std::function<void(const Series&, const format::Span&)>& visit);

}  // namespace parscope::model
