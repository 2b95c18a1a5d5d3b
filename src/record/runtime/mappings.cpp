// By direct system calls: UCX and the sanitizers stand in front of `mmap`, and take locks there.
#include "record/runtime/mappings.hpp"

#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>

#include "record/runtime/guards.hpp"

// The linker defines these two.
extern "C" [[gnu::visibility("hidden")]] const char __ehdr_start[];
extern "C" [[gnu::visibility("hidden")]] const char _end[];

namespace parscope::runtime {
namespace {

struct Noted {
    std::atomic<uintptr_t> begin;
    std::atomic<size_t> size;
};

// Any further ones pass for the program's.
constinit Noted noted[256] = {};
constinit std::atomic<bool> program_locks_all{false};

uintptr_t whole_pages(uintptr_t bytes) {
    const uintptr_t page = getpagesize();
    return (bytes + page - 1) & -page;
}

}  // namespace

void* map_private(size_t size) {
    const KeepErrno keep;
    void* const pages = reinterpret_cast<void*>(  // NOLINT(performance-no-int-to-ptr)
        syscall(SYS_mmap, nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0L));
    if (pages == MAP_FAILED) return nullptr;
    if (program_locks_all) syscall(SYS_munlock, pages, size);
    note_own_mapping(pages, size);
    return pages;
}

void unmap_private(void* pages, size_t size) {
    const KeepErrno keep;
    for (Noted& mapping : noted) {
        if (mapping.begin != reinterpret_cast<uintptr_t>(pages)) continue;
        mapping.size = 0;
        mapping.begin = 0;
        break;
    }
    syscall(SYS_munmap, pages, size);
}

void note_own_mapping(void* pages, size_t size) {
    for (Noted& mapping : noted) {
        uintptr_t begin = mapping.begin;
        if (begin != 0 || !mapping.begin.compare_exchange_strong(begin, reinterpret_cast<uintptr_t>(pages))) continue;
        mapping.size = whole_pages(size);
        return;
    }
}

OwnMapping own_mapping_from(uintptr_t address) {
    OwnMapping lowest{UINTPTR_MAX, UINTPTR_MAX};
    const auto consider = [&](uintptr_t begin, uintptr_t end) {
        if (begin < end && end > address && begin < lowest.begin) lowest = {begin, end};
    };
    consider(reinterpret_cast<uintptr_t>(__ehdr_start), whole_pages(reinterpret_cast<uintptr_t>(_end)));
    for (const Noted& mapping : noted)
        if (const uintptr_t begin = mapping.begin) consider(begin, begin + mapping.size);
    return lowest;
}

void unlock_own_mappings() {
    const KeepErrno keep;
    program_locks_all = true;
    for (OwnMapping own = own_mapping_from(0); own.end != UINTPTR_MAX; own = own_mapping_from(own.end))
        syscall(SYS_munlock, own.begin, own.end - own.begin);
}

}  // namespace parscope::runtime
