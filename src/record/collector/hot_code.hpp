// Keeps count of where a node's samples fall, so that the hot functions can be decoded when the job ends.
#pragma once

#include "record/collector/work_queue.hpp"
#include "record/loops/hot_functions.hpp"

namespace parscope::collector {

class HotCode {
public:
    // A location in a binary, whose names must outlive this.
    void add(const loops::Weighed& location);

    // From the outermost frame on. Without `has_innermost` they are all callers.
    void weigh(std::span<const LocationId> frames, int64_t weight, bool has_innermost);

    // On `queue`, which alone uses the names. It does nothing if few samples have come since the last time.
    void decode(WorkQueue& queue);

    // What has been decoded since the last call.
    std::vector<loops::HotFunction> take();

private:
    std::vector<loops::Weighed> locations_;  // by number
    int64_t all_ = 0;
    int64_t all_when_decoded_ = 0;
    std::mutex mutex_;
    std::vector<loops::HotFunction> decoded_;
};

}  // namespace parscope::collector
