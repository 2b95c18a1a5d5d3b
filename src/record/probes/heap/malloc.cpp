// C's allocation functions, which Fortran and Python use too. Each passes on to the next definition, which may be
// jemalloc's or a sanitizer's. A small block costs a comparison and a jump.
#include <malloc.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>

#include "record/probes/heap/following.hpp"
#include "record/runtime/linked_object.hpp"
#include "record/runtime/next.hpp"

extern "C" [[gnu::weak]] void __lsan_do_leak_check();

namespace parscope::heap {
namespace {

void free_unprepared(void* block);

struct Allocator {
    void (*free)(void*) = free_unprepared;
    void* (*malloc)(size_t) = nullptr;
    void* (*calloc)(size_t, size_t) = nullptr;
    void* (*realloc)(void*, size_t) = nullptr;
    int (*posix_memalign)(void**, size_t, size_t) = nullptr;
    void* (*aligned_alloc)(size_t, size_t) = nullptr;
    void* (*memalign)(size_t, size_t) = nullptr;
    void* (*valloc)(size_t) = nullptr;
    void* (*pvalloc)(size_t) = nullptr;
};
constinit Allocator next;

void free_unprepared(void* block) {
    if (block != nullptr && prepare()) next.free(block);
}

size_t product(size_t count, size_t size) {
    size_t bytes = 0;
    return __builtin_mul_overflow(count, size, &bytes) ? SIZE_MAX : bytes;
}

// The wrappers jump to these, so their caller is the program.
template <auto function, class... Arguments>
[[gnu::noinline]] void* allocate_followed(size_t bytes, Arguments... arguments) {
    if (!prepare()) return nullptr;
    void* block = (next.*function)(arguments...);
    note_allocation(block, bytes, callers_frame());
    return block;
}

[[gnu::noinline]] int align_followed(void** block, size_t alignment, size_t bytes) {
    if (!prepare()) return ENOMEM;
    const int error = next.posix_memalign(block, alignment, bytes);
    if (error != EINVAL) note_allocation(error == 0 ? *block : nullptr, bytes, callers_frame());
    return error;
}

[[gnu::noinline]] void* reallocate_followed(void* old, size_t bytes) {
    if (!prepare()) return nullptr;
    const bool may_look = old != nullptr && runtime::in_arrays == 0;
    std::optional<runtime::Block> taken;
    if (may_look) {
        const runtime::InArrays inside;
        taken = runtime::take_block(old);
    }
    void* block = next.realloc(old, bytes);
    if (may_look) {
        const runtime::InArrays inside;
        if (block != nullptr || bytes == 0) {
            runtime::end_block(old, taken);
        } else if (taken) {
            runtime::put_back(*taken);
        }
    }
    note_allocation(block, bytes, callers_frame());
    return block;
}

[[gnu::noinline]] void free_followed(void* block) {
    note_release(block);
    next.free(block);
}

[[gnu::noinline]] bool is_in_loader(const void* address) {
    const auto* loader = reinterpret_cast<const Elf64_Ehdr*>(_r_debug.r_ldbase);
    const auto* segments = reinterpret_cast<const Elf64_Phdr*>(_r_debug.r_ldbase + loader->e_phoff);
    return runtime::LinkedObject({_r_debug.r_ldbase, "", segments, loader->e_phnum}).holds(address);
}

// LeakSanitizer knows the loader's blocks by their direct caller, and would report them if a frame stood between.
[[gnu::always_inline]] inline bool must_stay_unseen(const void* caller) {
    return &__lsan_do_leak_check != nullptr && is_in_loader(caller) && prepare();
}

template <auto function, class... Arguments>
[[gnu::noinline]] void* allocate_slowly(size_t bytes, Arguments... arguments) {
    if (must_stay_unseen(__builtin_return_address(0))) return (next.*function)(arguments...);
    return allocate_followed<function>(bytes, arguments...);
}

[[gnu::noinline]] void* reallocate_slowly(void* old, size_t bytes) {
    if (must_stay_unseen(__builtin_return_address(0))) return next.realloc(old, bytes);
    return reallocate_followed(old, bytes);
}

template <auto function, class... Arguments>
[[gnu::always_inline]] inline void* allocate(size_t bytes, Arguments... arguments) {
    if (is_small(bytes)) [[likely]]
        return (next.*function)(arguments...);
    return allocate_slowly<function>(bytes, arguments...);
}

[[gnu::always_inline]] inline void* reallocate(void* old, size_t bytes) {
    if (is_small(bytes) && !runtime::may_be_known(old)) [[likely]]
        return next.realloc(old, bytes);
    return reallocate_slowly(old, bytes);
}

// glibc's libc_malloc_debug, which MALLOC_CHECK_ and `mtrace` need, has only symbols that `dlsym` passes over.
void prefer_debugging_allocator() {
    void* const versioned = dlvsym(RTLD_NEXT, "malloc", arch::first_glibc);
    // Not parscope's own `dladdr`, which calls what a sanitizer may still be setting up.
    Dl_info found{};
    if (versioned == nullptr || versioned == reinterpret_cast<void*>(next.malloc) ||
        PARSCOPE_NEXT(dladdr)(reinterpret_cast<void*>(next.malloc), &found) == 0 ||
        strstr(found.dli_fname, "/libc.so.") == nullptr)
        return;
    const auto prefer = [](auto& function, const char* name, const char* version) {
        if (void* own = dlvsym(RTLD_NEXT, name, version)) function = reinterpret_cast<decltype(+function)>(own);
    };
    prefer(next.free, "free", arch::first_glibc);
    prefer(next.malloc, "malloc", arch::first_glibc);
    prefer(next.calloc, "calloc", arch::first_glibc);
    prefer(next.realloc, "realloc", arch::first_glibc);
    prefer(next.posix_memalign, "posix_memalign", arch::first_glibc);
    prefer(next.aligned_alloc, "aligned_alloc", arch::first_glibc_with_c11);
    prefer(next.memalign, "memalign", arch::first_glibc);
    prefer(next.valloc, "valloc", arch::first_glibc);
    prefer(next.pvalloc, "pvalloc", arch::first_glibc);
}

}  // namespace

// Before glibc 2.34 `dlsym` calls `calloc`, and does without if that fails.
void find_allocator() {
    Allocator found;
#define PARSCOPE_FIND(name) found.name = reinterpret_cast<decltype(found.name)>(dlsym(RTLD_NEXT, #name))
    PARSCOPE_FIND(free);
    PARSCOPE_FIND(malloc);
    PARSCOPE_FIND(calloc);
    PARSCOPE_FIND(realloc);
    PARSCOPE_FIND(posix_memalign);
    PARSCOPE_FIND(aligned_alloc);
    PARSCOPE_FIND(memalign);
    PARSCOPE_FIND(valloc);
    PARSCOPE_FIND(pvalloc);
#undef PARSCOPE_FIND
    next = found;
    prefer_debugging_allocator();
}

}  // namespace parscope::heap

using namespace parscope::heap;

PARSCOPE_EXPORT void* malloc(size_t __size) noexcept { return allocate<&Allocator::malloc>(__size, __size); }

PARSCOPE_EXPORT void free(void* __ptr) noexcept {
    if (parscope::runtime::may_be_known(__ptr)) [[unlikely]]
        return free_followed(__ptr);
    next.free(__ptr);
}

PARSCOPE_EXPORT void* calloc(size_t __nmemb, size_t __size) noexcept {
    return allocate<&Allocator::calloc>(product(__nmemb, __size), __nmemb, __size);
}

PARSCOPE_EXPORT void* realloc(void* __ptr, size_t __size) noexcept { return reallocate(__ptr, __size); }

// No allocator grants SIZE_MAX.
PARSCOPE_EXPORT void* reallocarray(void* __ptr, size_t __nmemb, size_t __size) noexcept {
    return reallocate(__ptr, product(__nmemb, __size));
}

PARSCOPE_EXPORT int posix_memalign(void** __memptr, size_t __alignment, size_t __size) noexcept {
    if (is_small(__size)) [[likely]]
        return next.posix_memalign(__memptr, __alignment, __size);
    return align_followed(__memptr, __alignment, __size);
}

PARSCOPE_EXPORT void* aligned_alloc(size_t __alignment, size_t __size) noexcept {
    return allocate<&Allocator::aligned_alloc>(__size, __alignment, __size);
}

PARSCOPE_EXPORT void* memalign(size_t __alignment, size_t __size) noexcept {
    return allocate<&Allocator::memalign>(__size, __alignment, __size);
}

PARSCOPE_EXPORT void* valloc(size_t __size) noexcept { return allocate<&Allocator::valloc>(__size, __size); }

PARSCOPE_EXPORT void* pvalloc(size_t __size) noexcept { return allocate<&Allocator::pvalloc>(__size, __size); }
