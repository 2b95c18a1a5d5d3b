// Hands batches of work to a second thread, which takes them in order while the first makes more.
#pragma once

#include <array>
#include <condition_variable>
#include <functional>
#include <future>

namespace parscope::analysis {

template <class Batch>
class Conveyor {
public:
    explicit Conveyor(std::function<void(Batch&)> take) : take_(std::move(take)) {}
    Conveyor(const Conveyor&) = delete;
    Conveyor& operator=(const Conveyor&) = delete;
    ~Conveyor() { close(); }

    // It leaves an earlier batch in its place, or a new one, whose memory can be used again.
    // This and `finish` throw what `take` has thrown.
    void put(Batch& batch) {
        if (!taker_.valid()) taker_ = std::async(std::launch::async | std::launch::deferred, [this] { take_all(); });
        // No thread could be had.
        if (taker_.wait_for(std::chrono::seconds(0)) == std::future_status::deferred) return take_(batch);
        std::unique_lock lock(mutex_);
        change_.wait(lock, [&] { return put_ - taken_ < places_.size() || is_closed_; });
        if (is_closed_) {
            lock.unlock();
            return taker_.get();
        }
        std::swap(batch, places_[put_++ % places_.size()]);
        change_.notify_one();
    }

    // Waits until all are taken.
    void finish() {
        close();
        if (taker_.valid()) taker_.get();
    }

private:
    void close() {
        const std::lock_guard lock(mutex_);
        is_closed_ = true;
        change_.notify_one();
    }

    void take_all() {
        for (std::unique_lock lock(mutex_);; taken_++, change_.notify_one()) {
            change_.wait(lock, [&] { return taken_ < put_ || is_closed_; });
            if (taken_ == put_) return;
            lock.unlock();
            try {
                take_(places_[taken_ % places_.size()]);
            } catch (...) {
                close();
                throw;
            }
            lock.lock();
        }
    }

    std::function<void(Batch&)> take_;
    std::array<Batch, 8> places_;
    std::mutex mutex_;
    std::condition_variable change_;
    size_t put_ = 0;
    size_t taken_ = 0;
    bool is_closed_ = false;
    std::future<void> taker_;  // last, so that its thread ends before the rest is gone
};

}  // namespace parscope::analysis
