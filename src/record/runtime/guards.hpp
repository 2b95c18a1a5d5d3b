// Guards that keep the runtime's own system calls from showing in the program.
#pragma once

#include <pthread.h>

#include <cerrno>

namespace parscope::runtime {

// Above 0 while the thread works for parscope, so that its files and allocations are not taken for the program's.
[[gnu::visibility("hidden")]] constinit inline thread_local unsigned own_work = 0;

class KeepErrno {
public:
    KeepErrno() = default;
    KeepErrno(const KeepErrno&) = delete;
    KeepErrno& operator=(const KeepErrno&) = delete;
    ~KeepErrno() { errno = saved_; }

private:
    int saved_ = errno;
};

// Also marks its scope as `own_work`, and keeps a call such as `close` from becoming a point where the thread can be
// cancelled.
class ReentrancyGuard {
public:
    ReentrancyGuard() {
        pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancellation_);
        own_work++;
    }
    ReentrancyGuard(const ReentrancyGuard&) = delete;
    ReentrancyGuard& operator=(const ReentrancyGuard&) = delete;
    ~ReentrancyGuard() {
        own_work--;
        pthread_setcancelstate(cancellation_, nullptr);
    }

private:
    KeepErrno errno_;
    int cancellation_ = PTHREAD_CANCEL_ENABLE;
};

}  // namespace parscope::runtime
