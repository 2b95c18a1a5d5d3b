#include "runtime/apart.hpp"

#include <fcntl.h>
#include <linux/futex.h>
#include <sched.h>
#include <sys/stat.h>

#include <atomic>
#include <iterator>

extern "C" [[gnu::weak]] char __libc_single_threaded;            // from glibc 2.32
extern "C" int __clone(int (*)(void*), void*, int, void*, ...);  // sanitizers take a call of `clone` for a fork

namespace parscope::runtime {

// glibc's flag stays cleared after the threads have ended, and in a forked child. A folder has two links of its own.
bool is_only_thread() {
    struct stat tasks {};
    return (&__libc_single_threaded != nullptr && __libc_single_threaded != 0) ||
           (syscall(SYS_newfstatat, AT_FDCWD, "/proc/self/task", &tasks, 0) == 0 && tasks.st_nlink == 3);
}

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

void run_apart(void (*work)(void*), void* argument, ApartStack& stack) {
    constexpr int like_a_thread = CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SIGHAND | CLONE_THREAD | CLONE_SYSVSEM;
    if (is_only_thread()) return work(argument);
    struct Task {
        void (*work)(void*);
        void* argument;
    } task{work, argument};
    const auto run = [](void* given) {
        if (leave_descriptors()) static_cast<Task*>(given)->work(static_cast<Task*>(given)->argument);
        return 0;
    };
    std::atomic<int> is_running{1};
    if (__clone(run, std::end(stack.bytes), like_a_thread | CLONE_CHILD_CLEARTID, &task, nullptr, nullptr,
                &is_running) < 0)
        return;
    while (is_running != 0) syscall(SYS_futex, &is_running, FUTEX_WAIT, 1, nullptr);
}

}  // namespace parscope::runtime
