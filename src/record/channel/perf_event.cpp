#include "record/channel/perf_event.hpp"

#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>

namespace parscope::channel {
namespace {

// Older headers lack the name `remove_on_exec`. The flags follow `read_format`.
perf_event_attr ending_at_exec(perf_event_attr attributes) {
    constexpr int place = 36;
    reinterpret_cast<unsigned char*>(&attributes.read_format + 1)[place / 8] |= 1 << place % 8;
    return attributes;
}

long open_for(pid_t thread, const perf_event_attr& attributes) {
    return syscall(SYS_perf_event_open, &attributes, thread, -1, -1, PERF_FLAG_FD_CLOEXEC);
}

}  // namespace

perf_event_attr attributes_of(const EventCode& code) {
    perf_event_attr attributes{.type = code.type, .size = PERF_ATTR_SIZE_VER1, .config = code.config[0]};
    attributes.config1 = code.config[1];
    attributes.config2 = code.config[2];
    attributes.exclude_user = code.in_user_mode ? 0 : 1;
    attributes.exclude_kernel = code.in_kernel_mode ? 0 : 1;
    attributes.exclude_hv = 1;
    return attributes;
}

// These are system calls throughout, since other tools stand in front of `close`, and take locks there.
int open_event(const SignallingEvent& event, pid_t thread) {
    perf_event_attr attributes = attributes_of(event.code);
    attributes.sample_period = event.period;
    attributes.exclude_kernel = attributes.disabled = 1;
    long descriptor = open_for(thread, ending_at_exec(attributes));
    if (descriptor < 0 && errno == EINVAL && !event.must_end_at_exec) descriptor = open_for(thread, attributes);
    if (descriptor < 0) return -1;
    const f_owner_ex owner{F_OWNER_TID, thread};
    if (syscall(SYS_fcntl, descriptor, F_SETOWN_EX, &owner) == 0 &&
        syscall(SYS_fcntl, descriptor, F_SETSIG, event.signal) == 0 &&
        syscall(SYS_fcntl, descriptor, F_SETFL, O_ASYNC) == 0 &&
        syscall(SYS_ioctl, descriptor, PERF_EVENT_IOC_REFRESH, event.max_signals) == 0)
        return static_cast<int>(descriptor);
    syscall(SYS_close, descriptor);
    return -1;
}

}  // namespace parscope::channel
