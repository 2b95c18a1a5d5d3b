// Work of a source that is too slow for the thread that drains.
#pragma once

#include <future>
#include <optional>

namespace parscope::collector {

template <class Result>
class Background {
public:
    bool is_busy() const { return result_.valid(); }

    // If no thread can be had, `take` does it.
    template <class Work>
    void start(Work work) {
        result_ = std::async(std::launch::async | std::launch::deferred, std::move(work));
    }

    // Once, when it is done. The last snapshot waits for it, but not for a file system that hangs.
    std::optional<Result> take(bool is_last) {
        if (!is_busy() || result_.wait_for(std::chrono::seconds(is_last ? 2 : 0)) == std::future_status::timeout)
            return std::nullopt;
        try {
            return result_.get();
        } catch (const std::exception&) {
            return std::nullopt;
        }
    }

private:
    std::future<Result> result_;
};

}  // namespace parscope::collector
