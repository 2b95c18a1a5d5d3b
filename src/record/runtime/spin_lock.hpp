// A lock that needs no set-up and no library. Never for a signal handler.
#pragma once

#include <sched.h>

#include <atomic>

namespace parscope::runtime {

class SpinLock {
public:
    void lock() {
        while (taken_.exchange(true, std::memory_order_acquire)) sched_yield();
    }
    void unlock() { taken_.store(false, std::memory_order_release); }

private:
    std::atomic<bool> taken_{false};
};

// How many a `Locked` of this thread's holds or waits for. A signal handler that finds any must not take another.
[[gnu::visibility("hidden")]] constinit inline thread_local unsigned locks_held = 0;

// Holds a lock for its scope, if one is needed.
class Locked {
public:
    explicit Locked(SpinLock& lock, bool needed = true) : lock_(needed ? &lock : nullptr) {
        if (lock_ == nullptr) return;
        locks_held++;
        std::atomic_signal_fence(std::memory_order_seq_cst);
        lock_->lock();
    }
    Locked(const Locked&) = delete;
    Locked& operator=(const Locked&) = delete;
    ~Locked() {
        if (lock_ == nullptr) return;
        lock_->unlock();
        std::atomic_signal_fence(std::memory_order_seq_cst);
        locks_held--;
    }

private:
    SpinLock* lock_;
};

}  // namespace parscope::runtime
