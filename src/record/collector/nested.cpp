#include "record/collector/nested.hpp"

#include <fmt/core.h>
#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "record/collector/kernel_text.hpp"

namespace parscope::collector {

std::map<int, int> outer_thread_ids(int pid) {
    std::map<int, int> outer_ids;
    for_each_in(fmt::format("/proc/{}/task", pid), [&](const std::filesystem::path& task) {
        const std::vector<uint64_t> ids = numbers_in(line_after(text_of(task / "status"), "\nNSpid:"));
        if (!ids.empty()) outer_ids[static_cast<int>(ids.back())] = static_cast<int>(ids.front());
    });
    return outer_ids;
}

Nested::Nested(int pid, channel::Nesting nesting, channel::Header& header)
    : pid_(pid), nesting_(nesting), futex_(header.collector_pid) {
    try {
        relay_ = std::thread(&Nested::relay_wakes, this);
        futex_ = channel::out_of_sight;
    } catch (const std::system_error&) {
        futex_ = 0;  // its rings are then drained only when the collector wakes anyway
    }
}

Nested::~Nested() {
    must_stop_ = true;
    futex_ = 0;
    syscall(SYS_futex, &futex_, FUTEX_WAKE, INT32_MAX);
    if (relay_.joinable()) relay_.join();
}

// The process may have written anything into the word, so no wait is endless.
void Nested::relay_wakes() {
    const timespec timeout{60, 0};
    for (int32_t word = futex_; !must_stop_; word = futex_)
        if (syscall(SYS_futex, &futex_, FUTEX_WAIT, word, &timeout) == 0) kill(getpid(), channel::wake_signal);
}

int Nested::outer_id(int inner_id, bool has_ended) {
    if (inner_id == nesting_.pid) return pid_;
    if (!has_ended && !outer_ids_.contains(inner_id)) {
        outer_ids_ = outer_thread_ids(pid_);
        outer_ids_.emplace(inner_id, 0);
    }
    const auto found = outer_ids_.find(inner_id);
    return found != outer_ids_.end() ? found->second : 0;
}

}  // namespace parscope::collector
