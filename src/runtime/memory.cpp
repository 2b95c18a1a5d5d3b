#include "runtime/memory.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <bit>
#include <cstring>

#include "runtime/shared.hpp"
#include "runtime/spin_lock.hpp"
#include "runtime/undisturbed.hpp"

namespace parscope::runtime {
namespace {

constexpr size_t smallest = 64;
constexpr size_t largest_pooled = 16384;
constexpr size_t chunk_size = 8 * largest_pooled;

struct Pool {
    SpinLock lock;
    char* unused = nullptr;
    size_t unused_size = 0;
    void* released[std::bit_width(largest_pooled) + 1] = {};  // by power of two, each linked through its first word
};
constinit Pool pool;

void* map(size_t size) {
    const KeepErrno keep;
    void* block = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (block != MAP_FAILED) return block;
    count_loss(channel::Loss::no_memory);
    return nullptr;
}

size_t pooled_size(size_t size) { return std::bit_ceil(std::max(size, smallest)); }

}  // namespace

void* allocate(size_t size) {
    if (size > largest_pooled) return map(size);
    size = pooled_size(size);
    const Locked locked(pool.lock);
    void*& released = pool.released[std::bit_width(size)];
    if (void* block = released) {
        released = *static_cast<void**>(block);
        return memset(block, 0, size);
    }
    if (pool.unused_size < size) {
        pool.unused = static_cast<char*>(map(chunk_size));
        pool.unused_size = pool.unused == nullptr ? 0 : chunk_size;
        if (pool.unused == nullptr) return nullptr;
    }
    pool.unused_size -= size;
    return pool.unused + pool.unused_size;
}

void release(void* block, size_t size) {
    if (block == nullptr) return;
    if (size > largest_pooled) {
        munmap(block, size);
        return;
    }
    const Locked locked(pool.lock);
    void*& released = pool.released[std::bit_width(pooled_size(size))];
    *static_cast<void**>(block) = released;
    released = block;
}

void restart_allocator() { new (&pool) Pool(); }

}  // namespace parscope::runtime
