// Answers `parscope stacks`, and readers that want news. They ask through the run's folder, and so from any machine
// that sees it.
#pragma once

#include "record/collector/recorder.hpp"
#include "record/symbols/live_stacks.hpp"

namespace parscope::collector {

class StackRequests {
public:
    explicit StackRequests(format::Path log) : log_(std::move(log)) {}

    // Looks for a new request, if that is due.
    void serve(Recorder& recorder);

private:
    format::Path log_;
    std::atomic<uint64_t> latest_ = 0;
    uint64_t answered_ = 0;
    std::atomic<Nanoseconds> news_asked_{0};
    Nanoseconds news_answered_ = 0;
    std::shared_ptr<symbols::LiveStacks> stacks_ = std::make_shared<symbols::LiveStacks>();
};

}  // namespace parscope::collector
