// The probe's life, and the bytes that the kernel counted for each thread and the probe did not.
#include "record/runtime/probe.hpp"

#include <cstdlib>
#include <cstring>
#include <optional>
#include <utility>

#include "record/probes/io/asynchronous.hpp"
#include "record/probes/io/counting.hpp"
#include "record/probes/io/stdio.hpp"
#include "record/runtime/left_off.hpp"
#include "record/runtime/memory.hpp"
#include "record/runtime/own_stack.hpp"
#include "record/runtime/task_file.hpp"
#include "record/runtime/thread_usage.hpp"

namespace parscope::io {

constinit bool is_measuring = false;

namespace {

constinit std::atomic<ThreadState*> states{nullptr};
constinit std::atomic<uint32_t> ends_without_unseen{0};

// A thread's own account, since the process's includes the children that it has waited for.
std::optional<Traffic> kernels_account(int tid) {
    const runtime::KeepErrno keep;
    std::optional<runtime::TaskFile> account;
    runtime::on_own_stack([&] { account.emplace(tid, "io"); });
    const char* written = strstr(account->text, "wchar:");
    if (written == nullptr) return std::nullopt;
    return Traffic{strtoll(account->text + strlen("rchar:"), nullptr, 10),
                   strtoll(written + strlen("wchar:"), nullptr, 10), static_cast<int64_t>(account->counted_bytes)};
}

// Only the collector can read the account of a thread that has company, which takes longer than a brief thread lives.
// So after some that had no unseen bytes, it is asked about few of those that have not touched a disk, until one has.
bool is_worth_asking_about(const runtime::Thread& thread) {
    constexpr uint32_t first_asked = 32;
    constexpr uint32_t then_one_in = 256;
    constexpr Nanoseconds brief = 5 * clock::millisecond;
    const uint32_t earlier = ends_without_unseen++;
    return thread.number == 0 || earlier < first_asked || earlier % then_one_in == 0 ||
           runtime::usage_at_end.disk_blocks != 0 || runtime::usage_at_end.cpu >= brief;
}

void settle(ThreadState& state, bool asks_kernel) {
    auto& traffic = *state.traffic.metrics;
    state.time->since = 0;
    const auto tid = static_cast<int>(std::atomic_ref(traffic.tid).exchange(0));
    for (const SmallCalls& calls : state.small_calls)
        if (tid != 0 && calls.file != nullptr) count_unlogged(*calls.file, calls.stride);
    const std::optional<Traffic> kernel = tid == 0 || !asks_kernel ? std::nullopt : kernels_account(tid);
    if (!kernel) return;
    if (kernel->read > traffic.known_read || kernel->written > traffic.known_written) ends_without_unseen = 0;
    traffic.unseen_read += std::max<int64_t>(kernel->read - traffic.known_read, 0);
    traffic.unseen_written += std::max<int64_t>(kernel->written - traffic.known_written, 0);
}

void begin_process() {
    prepare_definitions();
    if (runtime::is_left_off(schema::Probe::io)) return;
    forget_files();
    forget_requests();
    states = nullptr;
    traffic_before_state = {};
    measure_streams();
    is_measuring = true;
}

// What the main thread read and wrote before parscope began in it belongs to the loader, or to an earlier program. What
// libraries' constructors moved is left unexplained, and so shows as unseen.
void begin_thread(runtime::Thread& thread) {
    if (!is_measuring) return;
    auto* state = static_cast<ThreadState*>(thread.io);
    if (state == nullptr) {
        if ((thread.io = state = runtime::make<ThreadState>()) == nullptr) return;
        for (state->next = states; !states.compare_exchange_weak(state->next, state);) continue;
    }
    if (std::exchange(state->thread, thread.number) != thread.number || state->traffic.id == 0) {
        state->traffic = runtime::add_series<schema::FileTraffic>({.thread = thread.number});
        state->time = {};
        std::ranges::fill(state->later, std::remove_extent_t<decltype(ThreadState::later)>());
    }
    std::ranges::fill(state->small_calls, SmallCalls());
    auto& traffic = *state->traffic.metrics;
    const int tid = runtime::record<channel::ThreadRecord>(thread.described).tid;
    thread.files.known_read = &traffic.known_read;
    Traffic earlier = std::exchange(traffic_before_state, {});
    if (thread.number == 0 && runtime::shared.generation == 1) {
        earlier = kernels_account(tid).value_or(Traffic());
        earlier.read += earlier.for_reading - traffic_before_start.read;
        earlier.written -= traffic_before_start.written;
    }
    traffic.known_read = earlier.read;
    traffic.known_written = earlier.written;
    std::atomic_ref(traffic.tid).store(tid, std::memory_order_release);
}

PARSCOPE_PROBE(
        .begin_process = begin_process, .begin_thread = begin_thread,
        .end_thread =
            [](runtime::Thread& thread) {
                if (thread.io != nullptr) settle(*static_cast<ThreadState*>(thread.io), is_worth_asking_about(thread));
            },
        .end_process =
            [] {
                for (ThreadState* state = states; state != nullptr; state = state->next) settle(*state, true);
            });

}  // namespace
}  // namespace parscope::io
