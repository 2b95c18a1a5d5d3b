// Finds functions and lines on a thread of its own, since a large program's debug information takes seconds to read
// and the rings must be drained meanwhile.
#pragma once

#include <unordered_map>

#include "record/collector/work_queue.hpp"
#include "record/symbols/symbols.hpp"
#include "store/format/messages.hpp"

namespace parscope::collector {

class Symbolizer {
public:
    struct Question {
        LocationId location;
        std::shared_ptr<symbols::Names> names;
        uint64_t address;
    };

    void ask(std::vector<Question> questions);

    // For a location that came with its name.
    void tell(LocationId location, const symbols::Frame& frame);

    // Other slow work may take its turn there.
    WorkQueue& queue() { return queue_; }

    // Adds the answers found since the last call.
    void take(format::Names& names);

private:
    uint32_t number_of(const std::string& text, format::Names& names);

    std::mutex mutex_;
    std::vector<std::pair<LocationId, std::vector<symbols::Frame>>> answers_;
    std::unordered_map<std::string, uint32_t> strings_;
    WorkQueue queue_;
};

}  // namespace parscope::collector
