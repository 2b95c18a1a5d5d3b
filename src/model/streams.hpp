// A thread's events and samples, read from the run a block at a time, in the run's numbers and times.
#pragma once

#include "format/events.hpp"
#include "format/samples.hpp"
#include "model/run.hpp"

namespace parscope::model {

class EventStream {
public:
    // It may begin before `range` and end after it.
    EventStream(const Process& process, const Thread& thread, Range range = {})
        : segment_(*process.segment), blocks_(thread.events), range_(range) {}

    // False at the end.
    bool next();

    format::Event event;
    std::vector<format::Part> parts;
    uint64_t damaged_blocks = 0;

private:
    const Segment& segment_;
    const std::vector<StoredBlock>& blocks_;
    Range range_;
    size_t next_block_ = 0;
    format::EventReader reader_;
};

// Those in the range of the process's segment, in order. It adds to `damaged_blocks`.
std::vector<format::Sample> samples_of(const Process& process, const Thread& thread, uint64_t& damaged_blocks);

}  // namespace parscope::model
