// The process's side of record/channel/proxy.hpp. Safe in a signal handler, and it keeps `errno`.
#pragma once

#include <sys/types.h>

#include <cstddef>
#include <optional>
#include <span>

#include "record/channel/proxy.hpp"

namespace parscope::runtime {

// Whether the process has no other. Then, with all signals blocked, it may use a descriptor for a moment.
bool is_only_thread();

// Has the collector get ready, without waiting for it.
void expect_proxy_calls();

// Waits for the result, but not long, and not at all while the collector is known to be stuck. `answer` gets the data.
int64_t call_proxy(channel::ProxyTask task, pid_t thread, std::span<const std::byte> data = {}, int64_t number = 0,
                   std::span<char> answer = {});

// The file that some code or data lies in, by its CodeAddress. Nothing if its path is too long.
std::optional<channel::LinkedFile> file_of(uint64_t address);

template <class Data>
std::span<const std::byte> bytes_of(const Data& data) {
    static_assert(sizeof data <= sizeof channel::ProxyCall::data);
    return std::as_bytes(std::span(&data, 1));
}

}  // namespace parscope::runtime
