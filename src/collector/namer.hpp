// Finds functions and lines on a thread of its own, since a large program's debug information takes seconds to read
// and the rings must be drained meanwhile.
#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>
#include <unordered_map>

#include "format/schema.hpp"
#include "symbols/symbols.hpp"

namespace parscope::collector {

class Namer {
public:
    struct Question {
        uint32_t location;
        std::shared_ptr<symbols::Names> names;
        uint64_t address;
    };

    Namer();
    Namer(const Namer&) = delete;
    Namer& operator=(const Namer&) = delete;
    ~Namer();

    void ask(std::vector<Question> questions);

    // Other slow work, done in turn.
    void perform(std::function<void()> task);

    // False if there is still work after `patience`.
    bool wait(std::chrono::milliseconds patience);

    // Adds the answers found since the last call.
    void take(format::Names& names);

private:
    void work();
    uint32_t number_of(const std::string& text, format::Names& names);

    std::mutex mutex_;
    std::condition_variable changed_;
    std::deque<std::function<void()>> tasks_;  // the first stays while it is performed
    std::vector<std::pair<uint32_t, std::vector<symbols::Frame>>> answers_;
    bool is_stopping_ = false;
    std::unordered_map<std::string, uint32_t> strings_;
    std::thread thread_;
};

}  // namespace parscope::collector
