// Opens events of `perf_event_open`, in the process or in its collector.
#pragma once

#include <linux/perf_event.h>
#include <sys/types.h>

#include <cstdint>

namespace parscope::channel {

// glibc keeps this one for cancelling threads. It lets no program handle, ignore, block or wait for it, so every signal
// that a program can use is left wholly to the program. It is queued, and by default it is fatal.
inline constexpr int sample_signal = 32;

// What the kernel is to count.
struct EventCode {
    uint32_t type = 0;
    uint64_t config[3] = {};
    bool in_user_mode = true;
    bool in_kernel_mode = false;

    bool operator==(const EventCode&) const = default;
};

perf_event_attr attributes_of(const EventCode& code);

// An event that signals its thread, in user mode only, so that no system call is ever interrupted.
struct SignallingEvent {
    EventCode code;
    uint64_t period;
    uint32_t max_signals;   // so that it cannot fill the user's queue
    bool must_end_at_exec;  // else it is opened even before Linux 5.13, where it would signal the next program
    int signal = sample_signal;
};

// Its descriptor, or -1. Safe in a signal handler.
int open_event(const SignallingEvent& event, pid_t thread);

}  // namespace parscope::channel
