// The runtime's private memory. It keeps clear of `malloc`, which the program may replace, count or be inside of.
#pragma once

#include <cstddef>
#include <new>

namespace parscope::runtime {

// Zeroed, and aligned to a cache line. Null, with the loss counted, when there is none.
void* allocate(size_t size);
void release(void* block, size_t size);

// In a forked child, where another thread may have been in the middle of either.
void restart_allocator();

template <class T>
T* make() {
    void* block = allocate(sizeof(T));
    return block == nullptr ? nullptr : new (block) T();
}

}  // namespace parscope::runtime
