// Guards that keep the runtime's own system calls from showing in the program.
#pragma once

#include <pthread.h>

#include <cerrno>

namespace parscope::runtime {

class KeepErrno {
public:
    KeepErrno() = default;
    KeepErrno(const KeepErrno&) = delete;
    KeepErrno& operator=(const KeepErrno&) = delete;
    ~KeepErrno() { errno = saved_; }

private:
    int saved_ = errno;
};

// Also keeps a call such as `close` or `poll` from becoming a point where the thread can be cancelled.
class Undisturbed {
public:
    Undisturbed() { pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancellation_); }
    Undisturbed(const Undisturbed&) = delete;
    Undisturbed& operator=(const Undisturbed&) = delete;
    ~Undisturbed() { pthread_setcancelstate(cancellation_, nullptr); }

private:
    KeepErrno errno_;
    int cancellation_ = PTHREAD_CANCEL_ENABLE;
};

}  // namespace parscope::runtime
