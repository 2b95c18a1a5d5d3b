// The exported functions that block. Each argument takes one register, so they travel as words, untouched. A lock is
// only looked at: if it seems free, the call jumps straight to libc's, which alone decides what happens.
#include <dlfcn.h>
#include <pthread.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <array>

#include "record/runtime/blocking.hpp"
#include "record/runtime/next.hpp"
#include "record/runtime/off_cpu.hpp"

namespace parscope::blocking {
namespace {

using runtime::Blocker;
using Word = uintptr_t;
using Arguments = std::array<Word, 6>;
using Definition = runtime::WordFunction;

[[gnu::always_inline]] inline int int_at(Word address) {
    return __atomic_load_n(reinterpret_cast<const int*>(address), __ATOMIC_RELAXED);
}

[[gnu::always_inline]] inline bool always(const Arguments& /*words*/) { return true; }

// By another thread: its owner may take a recursive one again.
[[gnu::always_inline]] inline bool is_held(const Arguments& words) {
    return int_at(words[0]) != 0 &&
           int_at(words[0] + offsetof(pthread_mutex_t, __data.__owner)) != runtime::measured_tid;
}

// From glibc 2.25, bit 1 of a read-write lock is its writer and the higher bits count its readers. In an older one the
// word is nearly always 0, and the time is then found only by the thread's clocks.
[[gnu::always_inline]] inline bool has_writer(const Arguments& words) { return (int_at(words[0]) & 2) != 0; }
[[gnu::always_inline]] inline bool has_holder(const Arguments& words) { return (int_at(words[0]) & ~1) != 0; }

[[gnu::always_inline]] inline bool is_zero(const Arguments& words) { return int_at(words[0]) == 0; }

template <size_t place>
[[gnu::always_inline]] inline bool has_timeout(const Arguments& words) {
    return static_cast<int>(words[place]) != 0;
}

template <size_t place>
[[gnu::always_inline]] inline bool may_wait(const Arguments& words) {
    return (words[place] & MSG_DONTWAIT) == 0;
}

template <size_t place>
[[gnu::always_inline]] inline bool may_hang(const Arguments& words) {
    return (words[place] & WNOHANG) == 0;
}

struct Function {
    const char* symbol;
    Blocker blocker;
    const char* version = nullptr;  // where libc has two
};

constexpr const char* old_conditions = "GLIBC_2.2.5";
constexpr const char* new_conditions = "GLIBC_2.3.2";

constinit thread_local bool is_looking_up = false;

// A library in between, such as a sanitizer, takes the calls of both versions.
Definition look_up(const Function& function) {
    const runtime::KeepErrno keep;
    runtime::own_work++;
    const bool was_looking_up = std::exchange(is_looking_up, true);
    void* found = dlsym(RTLD_NEXT, function.symbol);
    if (function.version != nullptr && (found == dlvsym(RTLD_NEXT, function.symbol, old_conditions) ||
                                        found == dlvsym(RTLD_NEXT, function.symbol, new_conditions)))
        found = dlvsym(RTLD_NEXT, function.symbol, function.version);
    if (found == nullptr) dlerror();
    is_looking_up = was_looking_up;
    runtime::own_work--;
    return found == nullptr ? runtime::missing_function : reinterpret_cast<Definition>(found);
}

// `dlsym` may call the program's allocator, and that may take a lock.
Word lock_by_trying(Word mutex) {
    int error = 0;
    while ((error = pthread_mutex_trylock(reinterpret_cast<pthread_mutex_t*>(mutex))) == EBUSY) sched_yield();
    return error;
}

// The definition that the program would have called.
template <const Function& function>
struct Next {
    static Word call_first(Word a, Word b, Word c, Word d, Word e, Word f) {
        if (is_looking_up && std::string_view(function.symbol) == "pthread_mutex_lock") return lock_by_trying(a);
        return (definition = look_up(function))(a, b, c, d, e, f);
    }

    static inline constinit Definition definition = call_first;
};

// `select` and `poll` with no descriptors are ways to sleep.
template <const Function& function>
const Blocker& blocker_for(Word a, Word b) {
    constexpr std::string_view name = function.blocker.name;
    static constexpr Blocker sleeping{function.blocker.name, Blocker::Kind::sleep, Blocker::Blocks::often};
    if constexpr (name.ends_with("select")) return static_cast<int>(a) == 0 ? sleeping : function.blocker;
    if constexpr (name.ends_with("poll")) return b == 0 ? sleeping : function.blocker;
    return function.blocker;
}

template <const Function& function>
[[gnu::noinline]] Word call_timed(Word a, Word b, Word c, Word d, Word e, Word f) {
    return runtime::blocking_call(blocker_for<function>(a, b),
                                  [&] { return Next<function>::definition(a, b, c, d, e, f); });
}

// The fortified variants go by the names that the source has.
consteval const char* name_of(const char* symbol) {
    return std::string_view(symbol) == "__poll_chk"   ? "poll"
           : std::string_view(symbol) == "__recv_chk" ? "recv"
                                                      : symbol;
}

}  // namespace

#define PARSCOPE_WRAP(exported, id, name, may_block, kind, blocks, version)                           \
    static constexpr Function id##_function{                                                          \
        #name, {name_of(#name), Blocker::Kind::kind, Blocker::Blocks::blocks}, version};              \
    PARSCOPE_EXPORT Word parscope_##id(Word a, Word b, Word c, Word d, Word e, Word f) asm(exported); \
    Word parscope_##id(Word a, Word b, Word c, Word d, Word e, Word f) {                              \
        if (may_block({a, b, c, d, e, f})) [[unlikely]]                                               \
            return call_timed<id##_function>(a, b, c, d, e, f);                                       \
        return Next<id##_function>::definition(a, b, c, d, e, f);                                     \
    }

#define PARSCOPE_BLOCKING(name, may_block, kind, blocks) \
    PARSCOPE_WRAP(#name, name, name, may_block, kind, blocks, nullptr)
// A function that an older glibc lacks must stay absent there, to `dlsym` and to weak references. So it has no default
// version, and only a program that was linked against it reaches the wrapper. glibc 2.34 gave these a second version.
#define PARSCOPE_BLOCKING_SINCE(name, may_block, kind, blocks, since)                        \
    PARSCOPE_WRAP("parscope_versioned_" #name, name, name, may_block, kind, blocks, nullptr) \
    PARSCOPE_EXPORT Word parscope_versioned_moved_##name(Word, Word, Word, Word, Word, Word) \
        __attribute__((alias("parscope_versioned_" #name)));                                 \
    asm(".symver parscope_versioned_" #name ", " #name "@GLIBC_" since);                     \
    asm(".symver parscope_versioned_moved_" #name ", " #name "@GLIBC_2.34");
#include "record/probes/blocking/functions.def"
#undef PARSCOPE_BLOCKING
#undef PARSCOPE_BLOCKING_SINCE

// x86-64 has an older kind of condition variable too, to which references without a version are bound. A wait must
// reach the same kind as the signal that ends it. exports.map declares the versions, and hides the names before them.
#ifdef PARSCOPE_HAS_OLD_CONDITIONS
#define PARSCOPE_CONDITION(name)                                                                                \
    PARSCOPE_WRAP("parscope_versioned_old_" #name, old_##name, name, always, condition, surely, old_conditions) \
    PARSCOPE_WRAP("parscope_versioned_new_" #name, new_##name, name, always, condition, surely, new_conditions) \
    asm(".symver parscope_versioned_old_" #name ", " #name                                                      \
        "@GLIBC_2.2.5\n"                                                                                        \
        ".symver parscope_versioned_new_" #name ", " #name "@@GLIBC_2.3.2");
PARSCOPE_CONDITION(pthread_cond_wait)
PARSCOPE_CONDITION(pthread_cond_timedwait)
#endif

// All at once and early: `dlsym` is not for a signal handler, and clears what `dlerror` was about to say.
[[gnu::constructor(102)]] static void find_definitions() {
#define PARSCOPE_BLOCKING(id, ...) Next<id##_function>::definition = look_up(id##_function);
#define PARSCOPE_BLOCKING_SINCE PARSCOPE_BLOCKING
#include "record/probes/blocking/functions.def"
#ifdef PARSCOPE_HAS_OLD_CONDITIONS
    PARSCOPE_BLOCKING(new_pthread_cond_wait)
    PARSCOPE_BLOCKING(new_pthread_cond_timedwait)
#endif
#undef PARSCOPE_BLOCKING
#undef PARSCOPE_BLOCKING_SINCE
}

}  // namespace parscope::blocking
