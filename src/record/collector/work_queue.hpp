// Slow work, done in turn on a thread of its own, so that the rings are drained meanwhile.
#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>

namespace parscope::collector {

class WorkQueue {
public:
    WorkQueue();
    WorkQueue(const WorkQueue&) = delete;
    WorkQueue& operator=(const WorkQueue&) = delete;
    ~WorkQueue();

    void perform(std::function<void()> task);

    // False if there is still work after `timeout`.
    bool wait(std::chrono::milliseconds timeout);
    bool is_idle();

    // Whether the task in hand has taken longer than this.
    bool is_stuck(std::chrono::milliseconds usual);

private:
    void work();

    std::mutex mutex_;
    std::condition_variable has_work_;
    std::condition_variable has_none_;
    std::deque<std::function<void()>> tasks_;  // the first stays while it is performed
    std::chrono::steady_clock::time_point first_since_;
    bool is_stopping_ = false;
    std::thread thread_;
};

}  // namespace parscope::collector
