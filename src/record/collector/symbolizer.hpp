// Finds functions and lines on a thread of its own, since a large program's debug information takes seconds to read
// and the rings must be drained meanwhile. It works only when it is told to, since that may hold up a rank.
#pragma once

#include <atomic>
#include <map>
#include <unordered_map>

#include "record/collector/work_queue.hpp"
#include "record/symbols/symbols.hpp"
#include "store/format/messages.hpp"

namespace parscope::collector {

class Symbolizer {
public:
    void ask(LocationId location, const std::shared_ptr<symbols::Names>& names, uint64_t address);

    // For a location that came with its name.
    void tell(LocationId location, std::vector<symbols::Frame> frames) { answer(location, std::move(frames)); }

    // Sets about all that has been asked, until `pause`.
    void name_all();
    void pause() { is_paused_ = true; }

    // Names what it can in that much CPU time, the job's own binaries first. Those that are gone from their paths no
    // reader can name, so with `rescues` they are named whatever that takes.
    void name_within(Nanoseconds allowance, bool rescues);

    // Other slow work may take its turn there.
    WorkQueue& queue() { return queue_; }

    // Adds the answers found since the last call.
    void take(format::Names& names);

private:
    struct Question {
        LocationId location;
        std::shared_ptr<symbols::Names> names;
        uint64_t address;
    };

    void answer(LocationId location, std::vector<symbols::Frame> frames);
    void work(Nanoseconds allowance, bool rescues);
    uint32_t number_of(const std::string& text, format::Names& names);

    std::vector<Question> asked_;
    std::unordered_map<std::string, uint32_t> strings_;
    std::atomic<bool> is_paused_ = true;
    std::atomic<size_t> unanswered_ = 0;
    std::mutex mutex_;
    std::vector<std::pair<LocationId, std::vector<symbols::Frame>>> answers_;

    // Only the queue's thread touches this. The key is whether the binary is the system's, and the binary.
    std::map<std::pair<bool, symbols::Names*>, std::vector<Question>> waiting_;

    WorkQueue queue_;
};

}  // namespace parscope::collector
