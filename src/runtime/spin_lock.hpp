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

// Holds a lock for its scope, if one is needed.
class Locked {
public:
    explicit Locked(SpinLock& lock, bool needed = true) : lock_(needed ? &lock : nullptr) {
        if (lock_ != nullptr) lock_->lock();
    }
    Locked(const Locked&) = delete;
    Locked& operator=(const Locked&) = delete;
    ~Locked() {
        if (lock_ != nullptr) lock_->unlock();
    }

private:
    SpinLock* lock_;
};

}  // namespace parscope::runtime
