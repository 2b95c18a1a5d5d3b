#include "probes/sampler/perf_event.hpp"

#include <fcntl.h>
#include <linux/futex.h>
#include <sched.h>
#include <sys/mman.h>

#include <atomic>

#include "probes/sampler/blocked.hpp"

extern "C" [[gnu::weak]] char __libc_single_threaded;            // from glibc 2.32
extern "C" int __clone(int (*)(void*), void*, int, void*, ...);  // sanitizers take a call of `clone` for a fork

// These are system calls throughout, since other tools stand in front of `mmap` and `close`, and take locks there.
namespace parscope::sampler {
namespace {

struct Opening {
    perf_event_attr attributes;
    pid_t thread;
    void* mapping;
};

void open_and_map(Opening& opening) {
    const long event = syscall(SYS_perf_event_open, &opening.attributes, opening.thread, -1, -1, PERF_FLAG_FD_CLOEXEC);
    if (event < 0) return;
    const f_owner_ex owner{F_OWNER_TID, opening.thread};
    // Signals are turned on last: until one is chosen it would be SIGIO, which is fatal.
    if (syscall(SYS_fcntl, event, F_SETOWN_EX, &owner) == 0 &&
        syscall(SYS_fcntl, event, F_SETSIG, sample_signal) == 0 && syscall(SYS_fcntl, event, F_SETFL, O_ASYNC) == 0) {
        const long mapping = syscall(SYS_mmap, nullptr, getpagesize(), PROT_READ, MAP_SHARED, event, 0L);
        if (mapping != -1) opening.mapping = reinterpret_cast<void*>(mapping);
    }
    syscall(SYS_close, event);
}

// Even for a moment, a descriptor could take the number that another thread expects, or be closed by it and reused.
// So a thread that lives for just this call opens it in a table of its own.
void open_apart(Opening& opening, char* stack_top) {
    constexpr int like_a_thread = CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SIGHAND | CLONE_THREAD | CLONE_SYSVSEM;
    const auto run = [](void* argument) {
        if (leave_descriptors()) open_and_map(*static_cast<Opening*>(argument));
        return 0;
    };
    std::atomic<int> is_running{1};
    if (__clone(run, stack_top, like_a_thread | CLONE_CHILD_CLEARTID, &opening, nullptr, nullptr, &is_running) < 0)
        return;
    while (is_running != 0) syscall(SYS_futex, &is_running, FUTEX_WAIT, 1, nullptr);
}

}  // namespace

bool leave_descriptors() {
    constexpr long close_range = 436;  // from Linux 5.9
    constexpr long unshare_first = 2;
    if (syscall(close_range, 0, ~0U, unshare_first) == 0) return true;
    if (syscall(SYS_unshare, CLONE_FILES) != 0) return false;
    // A copy of a pipe's end would keep its reader waiting. So close up to a long gap.
    constexpr long usual_most = 1024;
    for (long descriptor = 0, unused = 0; unused < usual_most; descriptor++)
        unused = syscall(SYS_close, descriptor) == 0 ? 0 : unused + 1;
    return true;
}

perf_event_attr attributes_of(const EventCode& code) {
    perf_event_attr attributes{.type = code.type, .size = PERF_ATTR_SIZE_VER1, .config = code.config[0]};
    attributes.config1 = code.config[1];
    attributes.config2 = code.config[2];
    attributes.exclude_user = code.in_user_mode ? 0 : 1;
    attributes.exclude_kernel = code.in_kernel_mode ? 0 : 1;
    attributes.exclude_hv = 1;
    return attributes;
}

bool PerfEvent::open(const EventCode& code, uint64_t period) {
    Opening opening{attributes_of(code), static_cast<pid_t>(syscall(SYS_gettid))};
    opening.attributes.sample_period = period;
    opening.attributes.exclude_kernel = 1;
    if (&__libc_single_threaded != nullptr && __libc_single_threaded != 0) {
        open_and_map(opening);
    } else {
        open_apart(opening, opener_stack_ + sizeof opener_stack_);
    }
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
