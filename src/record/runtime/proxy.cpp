#include "record/runtime/proxy.hpp"

#include <fcntl.h>
#include <linux/futex.h>
#include <sys/stat.h>

#include <algorithm>
#include <climits>
#include <cstring>

#include "record/runtime/guards.hpp"
#include "record/runtime/process.hpp"
#include "record/runtime/shared.hpp"
#include "record/runtime/signal_mask.hpp"
#include "record/runtime/system_calls.hpp"
#include "record/runtime/unwind/modules.hpp"

extern "C" [[gnu::weak]] char __libc_single_threaded;  // from glibc 2.32

namespace parscope::runtime {
namespace {

using channel::ProxyCall;

constexpr Nanoseconds timeout = clock::second;

void wake(std::atomic<uint32_t>& word) { syscall(SYS_futex, &word, FUTEX_WAKE, INT_MAX); }

// One wait, which may be too short. False if there is no more hope.
bool wait_while(ProxyCall& call, uint32_t state, Nanoseconds deadline) {
    const timespec pause{0, 50 * clock::millisecond};
    if (syscall(SYS_futex, &call.state, FUTEX_WAIT, state, &pause) == 0 || errno == EAGAIN) return true;
    return errno == ETIMEDOUT && clock::monotonic() < deadline && wake_collector();
}

bool is_stuck(const channel::ProxyCalls& proxy) {
    return std::ranges::any_of(proxy.calls, [](const ProxyCall& call) { return call.state == ProxyCall::abandoned; });
}

ProxyCall* take_call(channel::ProxyCalls& proxy, pid_t thread, Nanoseconds deadline) {
    while (!is_stuck(proxy)) {
        for (ProxyCall& call : proxy.calls)
            if (uint32_t state = ProxyCall::idle; call.state.compare_exchange_strong(state, ProxyCall::taken))
                return &call;
        ProxyCall& awaited = proxy.calls[static_cast<size_t>(thread) % std::size(proxy.calls)];
        const uint32_t state = awaited.state;
        if (state != ProxyCall::idle && !wait_while(awaited, state, deadline)) break;
    }
    return nullptr;
}

void ring(channel::ProxyCalls& proxy) {
    proxy.asked++;
    if (proxy.is_served != 0) return wake(proxy.asked);
    wake_collector();
}

}  // namespace

// glibc's flag stays cleared after the threads have ended, and in a forked child. A folder has two links of its own.
bool is_only_thread() {
    const KeepErrno keep;
    struct stat tasks {};
    return (&__libc_single_threaded != nullptr && __libc_single_threaded != 0) ||
           (syscall(SYS_newfstatat, AT_FDCWD, "/proc/self/task", &tasks, 0) == 0 && tasks.st_nlink == 3);
}

std::optional<channel::LinkedFile> file_of(uint64_t address) {
    const Module* module = module_by_id(address >> module_shift);
    channel::LinkedFile file{};
    if (module == nullptr || strlen(module->path) >= sizeof file.path) return std::nullopt;
    file.modified_ns = module->modified_ns;
    std::copy_n(module->path, strlen(module->path), file.path);
    return file;
}

void expect_proxy_calls() {
    if (shared.base != nullptr && header().proxy.asked == 0) ring(header().proxy);
}

int64_t call_proxy(channel::ProxyTask task, pid_t thread, std::span<const std::byte> data, int64_t number,
                   std::span<char> answer) {
    const KeepErrno keep;
    if (!is_measured_process() || is_refused(SYS_futex)) return -1;
    const SignalsBlocked blocked;
    channel::ProxyCalls& proxy = header().proxy;
    const Nanoseconds deadline = clock::monotonic() + timeout;
    ProxyCall* const call = take_call(proxy, thread, deadline);
    if (call == nullptr) return -1;
    call->task = task;
    call->thread = thread;
    call->number = number;
    std::ranges::fill(call->data, '\0');
    std::ranges::copy(data.first(std::min(data.size(), sizeof call->data)), reinterpret_cast<std::byte*>(call->data));
    call->state = ProxyCall::asked;
    ring(proxy);
    while (call->state == ProxyCall::asked && wait_while(*call, ProxyCall::asked, deadline)) continue;
    int64_t result = -1;
    if (uint32_t state = ProxyCall::asked; !call->state.compare_exchange_strong(state, ProxyCall::abandoned)) {
        result = call->result;
        std::copy_n(call->data, std::min(answer.size(), sizeof call->data), answer.data());
        call->state = ProxyCall::idle;
    }
    wake(call->state);
    return result;
}

}  // namespace parscope::runtime
