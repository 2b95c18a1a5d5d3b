#include "probes/sampler/perf_event.hpp"

#include <fcntl.h>
#include <sys/mman.h>

#include "probes/sampler/blocked.hpp"

// These are system calls throughout, since other tools stand in front of `mmap` and `close`, and take locks there.
namespace parscope::sampler {
namespace {

struct Opening {
    perf_event_attr attributes;
    pid_t thread;
    uint32_t most_signals;
    void* mapping;
};

void open_and_map(Opening& opening) {
    const long event = syscall(SYS_perf_event_open, &opening.attributes, opening.thread, -1, -1, PERF_FLAG_FD_CLOEXEC);
    if (event < 0) return;
    const f_owner_ex owner{F_OWNER_TID, opening.thread};
    // Signals are turned on last: until one is chosen it would be SIGIO, which is fatal.
    if (syscall(SYS_fcntl, event, F_SETOWN_EX, &owner) == 0 &&
        syscall(SYS_fcntl, event, F_SETSIG, sample_signal) == 0 && syscall(SYS_fcntl, event, F_SETFL, O_ASYNC) == 0) {
        syscall(SYS_ioctl, event, PERF_EVENT_IOC_REFRESH, opening.most_signals);
        const long mapping = syscall(SYS_mmap, nullptr, getpagesize(), PROT_READ, MAP_SHARED, event, 0L);
        if (mapping != -1) opening.mapping = reinterpret_cast<void*>(mapping);
    }
    syscall(SYS_close, event);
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

bool PerfEvent::open(const EventCode& code, uint64_t period, uint32_t most_signals) {
    Opening opening{attributes_of(code), static_cast<pid_t>(syscall(SYS_gettid)), most_signals};
    opening.attributes.disabled = opening.attributes.remove_on_exec = 1;
    opening.attributes.sample_period = period;
    opening.attributes.exclude_kernel = 1;
    runtime::run_apart([](void* asked) { open_and_map(*static_cast<Opening*>(asked)); }, &opening, opener_stack_);
    if (opening.mapping == nullptr) return false;
    close();
    mapping_ = opening.mapping;
    return true;
}

void PerfEvent::close() {
    if (mapping_ != nullptr) syscall(SYS_munmap, mapping_, getpagesize());
    mapping_ = nullptr;
}

}  // namespace parscope::sampler
