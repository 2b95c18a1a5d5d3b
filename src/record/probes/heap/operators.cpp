// C++'s `operator new` and `operator delete` in all their forms, since jemalloc's and tcmalloc's do not call `malloc`.
// Each passes on to its next definition, whose exceptions fly through.
//
// A program that starts without C++ has no next definition. A library that it loads later must find its own, as it
// would without parscope, so these are then withdrawn.
#include <dlfcn.h>

#include <cstdlib>

#include "record/probes/heap/following.hpp"
#include "record/runtime/exports.hpp"
#include "record/runtime/guards.hpp"
#include "record/runtime/next.hpp"

// The symbols. An aligned `new` has the alignment as its second argument.
#define PARSCOPE_NEWS(X)                           \
    X(_Znwm, plain)                                \
    X(_Znam, plain)                                \
    X(_ZnwmRKSt9nothrow_t, plain)                  \
    X(_ZnamRKSt9nothrow_t, plain)                  \
    X(_ZnwmSt11align_val_t, aligned)               \
    X(_ZnamSt11align_val_t, aligned)               \
    X(_ZnwmSt11align_val_tRKSt9nothrow_t, aligned) \
    X(_ZnamSt11align_val_tRKSt9nothrow_t, aligned)

#define PARSCOPE_DELETES(X)                \
    X(_ZdlPv)                              \
    X(_ZdaPv)                              \
    X(_ZdlPvm)                             \
    X(_ZdaPvm)                             \
    X(_ZdlPvRKSt9nothrow_t)                \
    X(_ZdaPvRKSt9nothrow_t)                \
    X(_ZdlPvSt11align_val_t)               \
    X(_ZdaPvSt11align_val_t)               \
    X(_ZdlPvmSt11align_val_t)              \
    X(_ZdaPvmSt11align_val_t)              \
    X(_ZdlPvSt11align_val_tRKSt9nothrow_t) \
    X(_ZdaPvSt11align_val_tRKSt9nothrow_t)

namespace parscope::heap {
namespace {

// No form has more than two further arguments, and all travel in registers.
using New = void*(size_t bytes, uintptr_t, uintptr_t);
using Delete = void(void* block, uintptr_t, uintptr_t);

enum class Form { plain, aligned };

template <class Function>
struct Operator {
    const char* symbol;
    Form form = Form::plain;
    Function* next = nullptr;
};

#define PARSCOPE_NEW(symbol, form) constinit Operator<New> next##symbol{#symbol, Form::form};
#define PARSCOPE_DELETE(symbol) constinit Operator<Delete> next##symbol{#symbol};
PARSCOPE_NEWS(PARSCOPE_NEW)
PARSCOPE_DELETES(PARSCOPE_DELETE)
#undef PARSCOPE_NEW
#undef PARSCOPE_DELETE

constinit std::atomic<bool> has_searched{false};

template <class Function>
bool find(Operator<Function>& wanted) {
    wanted.next = reinterpret_cast<Function*>(dlsym(RTLD_NEXT, wanted.symbol));
    if (wanted.next == nullptr) dlerror();
    return wanted.next != nullptr;
}

[[gnu::noinline]] void find_operators() {
    if (has_searched.load(std::memory_order_acquire)) return;
    const runtime::ReentrancyGuard guard;
    prepare();
    if (find(next_Znwm)) {
#define PARSCOPE_FIND(symbol, ...) find(next##symbol);
        PARSCOPE_NEWS(PARSCOPE_FIND)
        PARSCOPE_DELETES(PARSCOPE_FIND)
#undef PARSCOPE_FIND
    }
    has_searched.store(true, std::memory_order_release);
}

// For a library that was bound to these before they could be withdrawn. Its own definition deals with a failure.
[[gnu::noinline]] void* new_from_malloc(const Operator<New>& called, size_t bytes, uintptr_t second, uintptr_t third,
                                        const Frame& caller) {
    void* block = called.form == Form::aligned ? aligned_alloc(second, bytes + (-bytes & (second - 1))) : malloc(bytes);
    if (block != nullptr) return block;
    Dl_info library{};
    dladdr(reinterpret_cast<void*>(caller.return_address), &library);
    for (const char* file : {"libstdc++.so.6", "libc++.so.1", library.dli_fname}) {
        void* handle = file == nullptr ? nullptr : dlopen(file, RTLD_LAZY | RTLD_NOLOAD);
        if (void* own = handle == nullptr ? nullptr : dlsym(handle, called.symbol))
            return reinterpret_cast<New*>(own)(bytes, second, third);
    }
    abort();
}

[[gnu::noinline]] void* new_followed(size_t bytes, uintptr_t second, uintptr_t third, const Operator<New>& called) {
    find_operators();
    const Frame caller = callers_frame();
    const size_t rounded = called.form == Form::aligned ? bytes + (-bytes & (second - 1)) : bytes;
    const uint32_t noted = pending_new.noted;
    // One form may call another.
    if (pending_new.rounded != rounded) pending_new = {bytes, rounded, caller, noted};
    void* block = called.next != nullptr ? called.next(bytes, second, third)
                                         : new_from_malloc(called, bytes, second, third, caller);
    pending_new.rounded = 0;
    if (pending_new.noted == noted) note_allocation(block, bytes, caller);
    return block;
}

[[gnu::noinline]] void delete_followed(void* block, uintptr_t second, uintptr_t third, const Operator<Delete>& called) {
    find_operators();
    note_release(block);
    if (called.next == nullptr) return free(block);
    called.next(block, second, third);
}

}  // namespace

void prepare_operators() {
    find_operators();
    const char* lacking[20];
    size_t count = 0;
#define PARSCOPE_LACKING(symbol, ...) \
    if (next##symbol.next == nullptr) lacking[count++] = #symbol;
    PARSCOPE_NEWS(PARSCOPE_LACKING)
    PARSCOPE_DELETES(PARSCOPE_LACKING)
#undef PARSCOPE_LACKING
    runtime::withdraw_exports({lacking, count});
}

#define PARSCOPE_NEW(symbol, form)                                                  \
    PARSCOPE_EXPORT void* symbol(size_t bytes, uintptr_t second, uintptr_t third) { \
        if (is_small(bytes) && next##symbol.next != nullptr) [[likely]]             \
            return next##symbol.next(bytes, second, third);                         \
        return new_followed(bytes, second, third, next##symbol);                    \
    }
#define PARSCOPE_DELETE(symbol)                                                       \
    PARSCOPE_EXPORT void symbol(void* block, uintptr_t second, uintptr_t third) {     \
        if (!runtime::may_be_known(block) && next##symbol.next != nullptr) [[likely]] \
            return next##symbol.next(block, second, third);                           \
        delete_followed(block, second, third, next##symbol);                          \
    }
PARSCOPE_NEWS(PARSCOPE_NEW)
PARSCOPE_DELETES(PARSCOPE_DELETE)

}  // namespace parscope::heap
