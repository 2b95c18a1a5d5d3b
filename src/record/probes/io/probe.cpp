// The probe's life, and the bytes that the kernel counted for each thread and the probe did not.
#include "record/runtime/probe.hpp"

#include <cstdlib>
#include <cstring>
#include <optional>
#include <utility>

#include "record/probes/io/asynchronous.hpp"
#include "record/probes/io/counting.hpp"
#include "record/probes/io/stdio.hpp"
#include "record/runtime/memory.hpp"
#include "record/runtime/own_stack.hpp"
#include "record/runtime/task_file.hpp"

namespace parscope::io {

constinit bool is_measuring = false;

namespace {

constinit std::atomic<Tally*> tallies{nullptr};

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

void settle(Tally& tally) {
    auto& traffic = *tally.traffic.metrics;
    tally.time->since = 0;
    const auto tid = static_cast<int>(std::atomic_ref(traffic.tid).exchange(0));
    const std::optional<Traffic> kernel = tid == 0 ? std::nullopt : kernels_account(tid);
    if (!kernel) return;
    traffic.unseen_read += std::max<int64_t>(kernel->read - traffic.known_read, 0);
    traffic.unseen_written += std::max<int64_t>(kernel->written - traffic.known_written, 0);
}

void begin_process() {
    prepare_definitions();
    forget_files();
    forget_requests();
    tallies = nullptr;
    traffic_before_tally = {};
    measure_streams();
    is_measuring = true;
}

// What the main thread read and wrote before parscope began in it belongs to the loader, or to an earlier program. What
// libraries' constructors moved is left unexplained, and so shows as unseen.
void begin_thread(runtime::Thread& thread) {
    auto* tally = static_cast<Tally*>(thread.io);
    if (tally == nullptr) {
        if ((thread.io = tally = runtime::make<Tally>()) == nullptr) return;
        for (tally->next = tallies; !tallies.compare_exchange_weak(tally->next, tally);) continue;
    }
    if (std::exchange(tally->thread, thread.number) != thread.number || tally->traffic.id == 0) {
        tally->traffic = runtime::add_series<schema::FileTraffic>({.thread = thread.number});
        tally->time = {};
        std::ranges::fill(tally->later, std::remove_extent_t<decltype(Tally::later)>());
    }
    auto& traffic = *tally->traffic.metrics;
    const int tid = runtime::record<channel::ThreadRecord>(thread.described).tid;
    thread.files.known_read = &traffic.known_read;
    Traffic earlier = std::exchange(traffic_before_tally, {});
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
                if (thread.io != nullptr) settle(*static_cast<Tally*>(thread.io));
            },
        .end_process =
            [] {
                for (Tally* tally = tallies; tally != nullptr; tally = tally->next) settle(*tally);
            });

}  // namespace
}  // namespace parscope::io
