#include "record/runtime/memory.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

#include "record/runtime/mappings.hpp"
#include "record/runtime/shared.hpp"
#include "record/runtime/spin_lock.hpp"

namespace parscope::runtime {
namespace {

constexpr size_t smallest = 64;
constexpr size_t max_pooled_size = 16384;
constexpr size_t min_chunk = 4 * max_pooled_size;

struct Pool {
    SpinLock lock;
    char* unused = nullptr;
    size_t unused_size = 0;
    size_t mapped_size = 0;
    void* released[std::bit_width(max_pooled_size) + 1] = {};  // by power of two, each linked through its first word
};
constinit Pool pool;

void* map(size_t size) {
    void* block = map_private(size);
    if (block == nullptr) count_loss(schema::Loss::no_memory);
    return block;
}

size_t pooled_size(size_t size) { return std::bit_ceil(std::max(size, smallest)); }

}  // namespace

void* allocate(size_t size) {
    if (size > max_pooled_size) return map(size);
    size = pooled_size(size);
    const Locked locked(pool.lock);
    void*& released = pool.released[std::bit_width(size)];
    if (void* block = released) {
        released = *static_cast<void**>(block);
        return memset(block, 0, size);
    }
    if (pool.unused_size < size) {
        // Chunks grow with the pool, since a process may have only so many mappings.
        const size_t chunk_size = std::max(min_chunk, std::bit_floor(pool.mapped_size / 4));
        pool.unused = static_cast<char*>(map(chunk_size));
        pool.unused_size = pool.unused == nullptr ? 0 : chunk_size;
        if (pool.unused == nullptr) return nullptr;
        pool.mapped_size += chunk_size;
    }
    pool.unused_size -= size;
    return pool.unused + pool.unused_size;
}

void release(void* block, size_t size) {
    if (block == nullptr) return;
    if (size > max_pooled_size) return unmap_private(block, size);
    const Locked locked(pool.lock);
    void*& released = pool.released[std::bit_width(pooled_size(size))];
    *static_cast<void**>(block) = released;
    released = block;
}

void restart_allocator() { new (&pool) Pool(); }

}  // namespace parscope::runtime
