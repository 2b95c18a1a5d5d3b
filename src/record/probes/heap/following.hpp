// Which blocks are followed, and what the wrappers do about one that is.
#pragma once

#include "record/runtime/arrays.hpp"
#include "record/runtime/frame_shape.hpp"

namespace parscope::heap {

using runtime::callers_frame;
using runtime::Frame;

// Writing to so much takes several times as long as following it.
inline constexpr size_t large_bytes = size_t{64} << 10;

// It is 0 until `prepare` has run, so that a small block needs no other test.
[[gnu::visibility("hidden")]] extern constinit std::atomic<size_t> min_followed;

[[gnu::always_inline]] inline bool is_small(size_t bytes) {
    return bytes < min_followed.load(std::memory_order_relaxed);
}

// Finds the real allocator. False for a call that this search has made itself, which must fail.
bool prepare();

// The allocator has answered a request, with null if it refused.
void note_allocation(void* block, size_t bytes, const Frame& caller);

// The allocator is about to have it back.
void note_release(void* block);

// An `operator new` is under way, which may get its block from `malloc` and may round its size up.
struct PendingNew {
    size_t asked = 0;
    size_t rounded = 0;  // 0 if none is
    Frame caller{};
    uint32_t noted = 0;  // grows with each block that the thread is given
};
[[gnu::visibility("hidden")]] constinit inline thread_local PendingNew pending_new;

// Parts of starting, each in the file of its wrappers.
void find_allocator();
void prepare_operators();

}  // namespace parscope::heap
