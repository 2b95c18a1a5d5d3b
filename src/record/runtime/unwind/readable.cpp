#include "record/runtime/unwind/readable.hpp"

#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include "record/runtime/guards.hpp"

namespace parscope::runtime {

// Linux reads a new signal mask before it finds that it is not told what to do with it.
bool is_page_readable(uintptr_t address) {
    const KeepErrno keep;
    constexpr long no_operation = -1;
    constexpr long mask_size = 8;
    return address >= min_page &&
           syscall(SYS_rt_sigprocmask, no_operation, address & ~uintptr_t{7}, nullptr, mask_size) != 0 &&
           errno == EINVAL;
}

bool copy_if_readable(void* to, uintptr_t from, size_t size) {
    const KeepErrno keep;
    const iovec local{to, size};
    const iovec remote{reinterpret_cast<void*>(from), size};
    // By the thread's id, since the main thread may have ended.
    const ssize_t copied = process_vm_readv(static_cast<pid_t>(syscall(SYS_gettid)), &local, 1, &remote, 1, 0);
    if (copied >= 0 || errno == EFAULT) return copied == static_cast<ssize_t>(size);
    // Some containers refuse that call.
    if (from + size < from) return false;
    for (uintptr_t page = from & -min_page; page < from + size; page += min_page)
        if (!is_page_readable(page)) return false;
    memcpy(to, remote.iov_base, size);
    return true;
}

bool Readable::check(uintptr_t address) {
    const uintptr_t first = address & -min_page;
    const uintptr_t last = (address + sizeof address - 1) & -min_page;
    if ((first != page_ && !is_page_readable(first)) || (last != first && !is_page_readable(last))) return false;
    page_ = last;
    return true;
}

}  // namespace parscope::runtime
