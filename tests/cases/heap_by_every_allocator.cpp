// No MPI. Allocates by every standard route, once before main, and frees in another thread; checks alignment and
// contents. Right values for allocate_all: 8 calls asking for 36 MiB = 37748736 bytes (1 malloc, 2 calloc, 3 malloc
// grown to 4 by realloc, 5 posix_memalign, 6 aligned_alloc, 7 new[], 8 aligned new); 33 MiB = 34603008 bytes are live
// when it returns, all freed later. allocate_early: 1 call, 1000000 bytes, never freed. Frees of a null pointer count
// for nothing.
#include <malloc.h>

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <new>
#include <thread>

#include "check.h"

constexpr std::size_t MiB = 1 << 20;
constexpr std::align_val_t wide{256};
static void* volatile early;
static void* volatile blocks[7];

__attribute__((constructor, noinline)) static void allocate_early() { early = std::malloc(1000000); }

static bool aligned(void* block, std::size_t to) { return block && reinterpret_cast<std::uintptr_t>(block) % to == 0; }
static volatile char& byte_at(int block, std::size_t offset) {
    return static_cast<volatile char*>(blocks[block])[offset];
}

__attribute__((noinline)) static void allocate_all() {
    void* page_aligned = nullptr;
    blocks[0] = std::malloc(1 * MiB);
    blocks[1] = std::calloc(2, MiB);
    blocks[2] = std::malloc(3 * MiB);
    byte_at(2, 3 * MiB - 1) = 'k';
    blocks[2] = std::realloc(blocks[2], 4 * MiB);
    CHECK(posix_memalign(&page_aligned, 4096, 5 * MiB) == 0);
    blocks[3] = page_aligned;
    blocks[4] = std::aligned_alloc(65536, 6 * MiB);
    blocks[5] = new char[7 * MiB];
    blocks[6] = ::operator new(8 * MiB, wide);
}

static void free_all() {
    void* volatile nothing = nullptr;
    for (int i = 0; i < 5; i++) std::free(blocks[i]);
    delete[] static_cast<char*>(blocks[5]);
    ::operator delete(blocks[6], wide);
    std::free(nothing);
}

int main() {
    allocate_all();
    CHECK(early && aligned(blocks[0], 16) && malloc_usable_size(blocks[0]) >= MiB);
    CHECK(byte_at(1, 2 * MiB - 1) == 0 && byte_at(2, 3 * MiB - 1) == 'k');
    CHECK(aligned(blocks[3], 4096) && aligned(blocks[4], 65536) && aligned(blocks[6], 256));
    std::thread(free_all).join();
    std::puts("ok");
}
