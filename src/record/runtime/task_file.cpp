#include "record/runtime/task_file.hpp"

#include <fcntl.h>

#include <algorithm>

#include "record/runtime/guards.hpp"
#include "record/runtime/proxy.hpp"
#include "record/runtime/signal_mask.hpp"

namespace parscope::runtime {
namespace {

using Piece = char[sizeof channel::ProxyCall::data];
using Take = void(std::string_view, void*);

// Not by its id, which is another where /proc is of another PID namespace.
bool read_directly(std::string_view name, Take* take, void* argument) {
    constexpr std::string_view folder = "/proc/thread-self/";
    constexpr std::string_view before_linux_3_17 = "/proc/self/";
    Piece piece;
    long file = -1;
    for (const std::string_view start : {folder, before_linux_3_17}) {
        *std::ranges::copy(name, std::ranges::copy(start, piece).out).out = '\0';
        if (file < 0) file = syscall(SYS_openat, AT_FDCWD, piece, O_RDONLY | O_CLOEXEC);
    }
    if (file < 0) return false;
    for (long size = 0; (size = syscall(SYS_read, file, piece, sizeof piece)) > 0;)
        take({piece, static_cast<size_t>(size)}, argument);
    syscall(SYS_close, file);
    return true;
}

bool read_by_proxy(pid_t thread, std::string_view name, Take* take, void* argument) {
    Piece piece;
    for (int64_t offset = 0;; offset += sizeof piece) {
        const int64_t size =
            call_proxy(channel::ProxyTask::read_file, thread, std::as_bytes(std::span(name)), offset, piece);
        if (size < 0 || size > int64_t{sizeof piece}) return false;
        take({piece, static_cast<size_t>(size)}, argument);
        if (size < int64_t{sizeof piece}) return true;
    }
}

}  // namespace

ReadBy read_task_file(pid_t thread, std::string_view name, Take* take, void* argument) {
    const KeepErrno keep;
    const SignalsBlocked blocked;
    if (!is_only_thread()) return read_by_proxy(thread, name, take, argument) ? ReadBy::collector : ReadBy::nobody;
    return thread == own_thread_id() && read_directly(name, take, argument) ? ReadBy::thread : ReadBy::nobody;
}

TaskFile::TaskFile(pid_t thread, std::string_view name) {
    size_t size = 0;
    const ReadBy reader = read_task_file(thread, name, [&](std::string_view piece) {
        if (size < sizeof text) std::copy_n(piece.data(), std::min(piece.size(), sizeof text - 1 - size), text + size);
        size += piece.size();
    });
    if (reader == ReadBy::thread) counted_bytes = size;
}

pid_t own_thread_id() { return static_cast<pid_t>(syscall(SYS_gettid)); }

}  // namespace parscope::runtime
