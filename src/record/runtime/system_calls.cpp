#include "record/runtime/system_calls.hpp"

#include <cerrno>
#include <cstdarg>
#include <ctime>
#include <iterator>

#include "record/runtime/guards.hpp"
#include "record/runtime/valgrind.hpp"

namespace parscope::runtime {
namespace {

constexpr CallSet set_of(std::initializer_list<long> calls) {
    CallSet set;
    for (const long call : calls) set.add(call);
    return set;
}

constexpr CallSet optional_calls = set_of({SYS_perf_event_open, SYS_process_vm_readv, SYS_ioctl, SYS_faccessat,
                                           SYS_fgetxattr, SYS_fstatfs, SYS_getgid, SYS_getuid});

// With those that are made by way of `syscall`. A filter that kills on one of them must warn the next program.
constexpr CallSet own_calls = set_of({
#define PARSCOPE_CALL(function, ...) __VA_ARGS__,
#include "record/runtime/system_calls.def"
#undef PARSCOPE_CALL
    SYS_clock_gettime, SYS_chdir,          SYS_clone,         SYS_dup3,    SYS_getdents64,      SYS_pipe2,
    SYS_statx,         SYS_faccessat,      SYS_fgetxattr,     SYS_fstatfs, SYS_mremap,          SYS_futex,
    SYS_getcwd,        SYS_gettid,         SYS_ioctl,         SYS_munlock, SYS_perf_event_open, SYS_readlinkat,
    SYS_rt_sigaction,  SYS_rt_sigprocmask, SYS_rt_sigreturn,  SYS_setsid,  SYS_sigaltstack,     SYS_tgkill,
    SYS_timer_create,  SYS_timer_delete,   SYS_timer_settime, SYS_wait4,   SYS_getgid,          SYS_getuid});

constinit std::atomic<uint64_t> refused[CallSet::end / 64] = {};
constinit std::atomic<bool> has_asked{false};

CallSet refused_before_exec() {
    const KeepErrno keep;
    if (is_under_valgrind() || direct_system_call(question_call, question_descriptor) == 0) return {};
    if (errno == static_cast<int>(Answer::optional_calls_are_fatal)) return optional_calls;
    if (errno != static_cast<int>(Answer::needed_calls_are_fatal)) return {};
    CallSet calls = set_of({SYS_mmap, SYS_mprotect, SYS_munmap});  // the loader has made these
    for (uint64_t& word : calls.words) word = ~word;
    return calls;
}

void ask_once() {
    if (!has_asked.load(std::memory_order_acquire)) refuse_calls(refused_before_exec());
}

// Inlined, since a function with `...` takes 200 bytes of a stack that may be nearly full.
[[gnu::always_inline]] inline long enter_kernel(long call, const long (&words)[6]) {
    const long result = arch::system_call(call, words);
    constexpr long last_error = 4095;
    if (result >= 0 || result < -last_error) return result;
    errno = static_cast<int>(-result);
    return -1;
}

template <class Perform>
long checked(std::initializer_list<long> calls, Perform perform) {
    const OwnCalls under_way;
    if (std::ranges::none_of(calls, is_refused)) return perform();
    errno = EPERM;
    return -1;
}

}  // namespace

CallSet refused_calls() {
    ask_once();
    CallSet calls;
    std::ranges::copy(refused, calls.words);
    return calls;
}

void refuse_calls(const CallSet& calls) {
    std::ranges::copy(calls.words, refused);
    has_asked = true;
}

bool is_refused(long call) {
    ask_once();
    return (refused[call / 64 % std::size(refused)] >> call % 64 & 1) != 0;
}

bool is_own_call(long call) { return own_calls.has(call); }
bool is_optional_call(long call) { return optional_calls.has(call); }

long direct_system_call(long call, ...) {
    va_list list;
    va_start(list, call);
    long words[6];
    for (long& word : words) word = va_arg(list, long);
    va_end(list);
    return enter_kernel(call, words);
}

extern "C" {

long __wrap_syscall(long call, long a, long b, long c, long d, long e, long f) {
    return checked({call}, [&] { return enter_kernel(call, {a, b, c, d, e, f}); });
}

// The other clocks are read without entering the kernel, but by the cycle counter, which strict mode forbids.
int __real_clock_gettime(clockid_t clock, timespec* time);
int __wrap_clock_gettime(clockid_t clock, timespec* time) {
    const bool is_cpu_time = clock == CLOCK_THREAD_CPUTIME_ID || clock == CLOCK_PROCESS_CPUTIME_ID;
    if (!is_cpu_time) return has_lost_clocks ? -1 : __real_clock_gettime(clock, time);
    return static_cast<int>(checked({SYS_clock_gettime}, [&] { return __real_clock_gettime(clock, time); }));
}

#define PARSCOPE_CALL(function, ...)                                                        \
    [[gnu::weak]] long __real_##function(long, ...);                                        \
    long __wrap_##function(long a, long b, long c, long d, long e, long f) {                \
        return checked({__VA_ARGS__}, [&] { return __real_##function(a, b, c, d, e, f); }); \
    }
#include "record/runtime/system_calls.def"
#undef PARSCOPE_CALL
}

}  // namespace parscope::runtime
