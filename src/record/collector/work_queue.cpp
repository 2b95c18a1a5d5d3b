#include "record/collector/work_queue.hpp"

namespace parscope::collector {

WorkQueue::WorkQueue() : thread_([this] { work(); }) {}

WorkQueue::~WorkQueue() {
    {
        const std::lock_guard lock(mutex_);
        is_stopping_ = true;
    }
    has_work_.notify_all();
    thread_.join();
}

void WorkQueue::work() {
    std::unique_lock lock(mutex_);
    for (;;) {
        has_work_.wait(lock, [&] { return is_stopping_ || !tasks_.empty(); });
        if (is_stopping_) return;
        std::function<void()> task = std::move(tasks_.front());
        lock.unlock();
        try {
            task();
        } catch (const std::exception&) {
            // What it would have added is missing from the run, which readers count.
        }
        task = nullptr;
        lock.lock();
        tasks_.pop_front();
        first_since_ = std::chrono::steady_clock::now();
        if (tasks_.empty()) has_none_.notify_all();
    }
}

void WorkQueue::perform(std::function<void()> task) {
    const std::lock_guard lock(mutex_);
    if (tasks_.empty()) first_since_ = std::chrono::steady_clock::now();
    tasks_.push_back(std::move(task));
    has_work_.notify_all();
}

bool WorkQueue::wait(std::chrono::milliseconds timeout) {
    std::unique_lock lock(mutex_);
    return has_none_.wait_for(lock, timeout, [&] { return tasks_.empty(); });
}

bool WorkQueue::is_idle() {
    const std::lock_guard lock(mutex_);
    return tasks_.empty();
}

bool WorkQueue::is_stuck(std::chrono::milliseconds usual) {
    const std::lock_guard lock(mutex_);
    return !tasks_.empty() && std::chrono::steady_clock::now() - first_since_ > usual;
}

}  // namespace parscope::collector
