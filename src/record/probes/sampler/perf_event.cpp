#include "record/probes/sampler/perf_event.hpp"

#include <sys/mman.h>

#include "record/probes/sampler/actions.hpp"
#include "record/runtime/proxy.hpp"
#include "record/runtime/task_file.hpp"

// These are system calls throughout, since other tools stand in front of `mmap` and `close`, and take locks there.
namespace parscope::sampler {

using channel::ProxyTask;

bool PerfEvent::open(const EventCode& code, uint64_t period, uint32_t max_signals) {
    // Go calls `exec` without libc, so no hook would close the collector's event.
    channel::SignallingEvent wanted{code, period, max_signals, is_go_program()};
    const pid_t thread = runtime::own_thread_id();
    if (!runtime::is_only_thread()) {
        unmap();
        is_open_ = runtime::call_proxy(ProxyTask::open_event, thread, runtime::bytes_of(wanted)) == 0;
        is_with_collector_ |= is_open_;
        return is_open_;
    }
    close();
    const int event = channel::open_event(wanted, thread);
    if (event < 0) return false;
    const long mapping = syscall(SYS_mmap, nullptr, getpagesize(), PROT_READ, MAP_SHARED, event, 0L);
    syscall(SYS_close, event);
    if (mapping != -1) mapping_ = reinterpret_cast<void*>(mapping);
    return is_open_ = mapping != -1;
}

void PerfEvent::close() {
    unmap();
    if (is_with_collector_)
        is_with_collector_ = runtime::call_proxy(ProxyTask::close_event, runtime::own_thread_id()) != 0;
    is_open_ = false;
}

void PerfEvent::unmap() {
    if (mapping_ != nullptr) syscall(SYS_munmap, mapping_, getpagesize());
    mapping_ = nullptr;
}

}  // namespace parscope::sampler
