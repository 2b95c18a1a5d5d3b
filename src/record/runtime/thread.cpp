#include "record/runtime/thread.hpp"

#include <sys/syscall.h>
#include <unistd.h>

#include <cstdlib>
#include <cstring>
#include <iterator>

#include "record/runtime/guards.hpp"
#include "record/runtime/memory.hpp"
#include "record/runtime/next.hpp"
#include "record/runtime/off_cpu.hpp"
#include "record/runtime/overhead.hpp"
#include "record/runtime/probe.hpp"
#include "record/runtime/process.hpp"
#include "record/runtime/proxy.hpp"
#include "record/runtime/signal_mask.hpp"
#include "record/runtime/spin_lock.hpp"
#include "record/runtime/system_calls.hpp"
#include "record/runtime/task_file.hpp"
#include "record/runtime/thread_usage.hpp"

namespace parscope::runtime {

constinit thread_local Thread* current_thread = nullptr;

namespace {

// Later threads share the number of the one whose buffers they take over, so that memory stays bounded.
constexpr uint32_t max_numbers = 1024;

struct Threads {
    SpinLock lock;
    Thread* spare = nullptr;
    std::atomic<uint32_t> numbers{1};
};
constinit Threads threads;
constinit pthread_key_t end_key;
constinit pthread_once_t end_key_made = PTHREAD_ONCE_INIT;
constinit thread_local bool is_beginning = false;

Thread* take_spare() {
    const Locked locked(threads.lock);
    Thread* thread = threads.spare;
    if (thread != nullptr) threads.spare = thread->next_spare;
    return thread;
}

Thread* make_thread() {
    channel::Lane* const lane = add_lane();
    Thread* thread = lane == nullptr ? nullptr : make<Thread>();
    if (thread != nullptr) thread->lane = lane;
    return thread;
}

void end_thread(void* /*marker*/) {
    Thread* thread = current_thread;
    if (thread == nullptr) return;
    const ReentrancyGuard guard;
    const SettingUp timed;
    usage_at_end = read_thread_usage();
    end_off_cpu(*thread);
    for (const Probe& probe : probes())
        if (probe.end_thread != nullptr) probe.end_thread(*thread);
    thread->flush_log();
    thread->log.close();
    thread->call_frame = thread->lane->now.entered = 0;
    note_cpu_time(*thread);
    record<channel::ThreadRecord>(thread->described).ended = ticks();
    current_thread = nullptr;
    const Locked locked(threads.lock);
    thread->next_spare = threads.spare;
    threads.spare = thread;
}

// A second libc, from `dlmopen`, hands out keys from 0 again, and they name the same places. This takes the last of
// those that need no memory.
void make_end_key() {
    pthread_key_t passed[31];
    size_t count = 0;
    while (pthread_key_create(&end_key, end_thread) == 0 && end_key < std::size(passed) && count < std::size(passed))
        passed[count++] = end_key;
    while (count > 0) pthread_key_delete(passed[--count]);
}

void describe(Thread& thread) {
    const pid_t tid = own_thread_id();
    const bool is_main = tid == getpid();
    if (!is_main && thread.number != 0 && threads.numbers >= max_numbers) {
        auto& earlier = record<channel::ThreadRecord>(thread.described);
        earlier.tid = tid;
        earlier.ended = 0;
        return;
    }
    thread.number = is_main ? 0 : threads.numbers++;
    thread.described = add_record(channel::ThreadRecord{.number = thread.number, .tid = tid, .started = ticks()});
}

struct Start {
    void* (*routine)(void*);
    void* argument;
};

// Ends in a tail call, so that the program's stacks have no frame of this.
void* start_thread(void* block) {
    const Start start = *static_cast<Start*>(block);
    release(block, sizeof start);
    begin_thread();
    return start.routine(start.argument);
}

// One that parscope starts, or a library that it has loaded. It is not measured, and takes none of the program's
// signals.
void* start_own_thread(void* block) {
    constexpr Mask of_libc = Mask{3} << 31;  // `setuid` waits until every thread has handled one of these
    const Start start = *static_cast<Start*>(block);
    release(block, sizeof start);
    change_mask(SIG_SETMASK, ~of_libc);
    own_work = 1;
    is_beginning = true;
    return start.routine(start.argument);
}

// `create(routine, argument)` returns 0 if it has started the thread.
template <class Create>
int create_thread(Start wanted, Create create) {
    Start* start = shared.base == nullptr ? nullptr : make<Start>();
    if (start == nullptr) return create(wanted.routine, wanted.argument);
    *start = wanted;
    int error = 0;
    if (own_work != 0) {
        const SignalsBlocked blocked;
        error = create(start_own_thread, start);
    } else {
        expect_proxy_calls();
        error = create(start_thread, start);
    }
    if (error != 0) release(start, sizeof *start);
    return error;
}

}  // namespace

void Thread::flush_log() {
    if (streak.is_open()) streak.close(lane->now, log, ticks());
    log.flush();
    spans.flush();
}

Thread* begin_thread() {
    if (current_thread != nullptr || is_beginning || !begin_process()) return current_thread;
    if (current_thread != nullptr || is_refused(SYS_gettid)) return current_thread;
    const ReentrancyGuard guard;
    const SettingUp timed;
    is_beginning = true;
    Thread* thread = take_spare();
    if (thread == nullptr) thread = make_thread();
    if (thread != nullptr) {
        describe(*thread);
        thread->lane->now = {.thread = thread->number};
        thread->spans.open(*thread->lane, thread->number);
        thread->stack = own_stack_bounds();
        pthread_once(&end_key_made, make_end_key);
        pthread_setspecific(end_key, thread);
        current_thread = thread;
        for (const Probe& probe : probes())
            if (probe.begin_thread != nullptr) probe.begin_thread(*thread);
        begin_off_cpu(*thread);
    }
    is_beginning = false;
    return thread;
}

void note_cpu_time(const Thread& thread) {
    auto& described = record<channel::ThreadRecord>(thread.described);
    described.cpu_ns += usage_at_end.cpu;
    described.system_ns += usage_at_end.system;
}

void note_queued_time(const Thread& thread) {
    const TaskFile file(own_thread_id(), "schedstat");
    if (const char* second = strchr(file.text, ' '))
        record<channel::ThreadRecord>(thread.described).queued_ns = Nanoseconds(strtoll(second, nullptr, 10));
}

void forget_threads() {
    new (&threads) Threads();
    forget_off_cpu();
    current_thread = nullptr;
    budget.threads = 0;
    budget.spent_on_spans = 0;
}

}  // namespace parscope::runtime

PARSCOPE_EXPORT int pthread_create(pthread_t* __newthread, const pthread_attr_t* __attr,
                                   void* (*__start_routine)(void*), void* __arg) noexcept {
    return parscope::runtime::create_thread({__start_routine, __arg}, [&](auto routine, void* argument) {
        return PARSCOPE_NEXT(pthread_create)(__newthread, __attr, routine, argument);
    });
}

// C11's routine returns an `int`, in the register of a pointer.
PARSCOPE_EXPORT int thrd_create(pthread_t* thread, void* (*start_routine)(void*), void* start_argument) {
    constexpr int thrd_error = 2;
    const auto create = PARSCOPE_NEXT(thrd_create);  // from glibc 2.28
    if (create == nullptr) return thrd_error;
    return parscope::runtime::create_thread({start_routine, start_argument}, [&](auto routine, void* argument) {
        return create(thread, routine, argument);
    });
}
