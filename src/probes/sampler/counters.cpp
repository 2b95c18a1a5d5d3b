#include "probes/sampler/counters.hpp"

#include <linux/futex.h>
#include <pthread.h>

#include <algorithm>
#include <climits>
#include <cstdlib>
#include <cstring>

#include "channel/settings.hpp"
#include "probes/sampler/blocked.hpp"
#include "probes/sampler/papi.hpp"
#include "runtime/next.hpp"
#include "runtime/shared.hpp"
#include "runtime/spin_lock.hpp"

namespace parscope::sampler {
namespace {

using channel::Loss;
using clock::Nanoseconds;

constexpr Nanoseconds refresh_period = 250 * clock::millisecond;

// The reader may need a lock, such as malloc's, that the waiting thread holds.
constexpr Nanoseconds patience = 5 * clock::second;

struct Names {
    bool were_read = false;
    char text[2048] = {};
    const char* of[most_counters] = {};
    size_t count = 0;
    size_t left_out = 0;
};
constinit Names names;

struct Reader {
    runtime::SpinLock lock;  // for the next three, and for adding to the list
    pthread_t thread{};
    uint32_t users = 0;
    bool is_running = false;
    std::atomic<CountedThread*> threads{nullptr};
    std::atomic<int> requests{0};
    std::atomic<bool> is_dismissed{false};
    std::atomic<bool> has_failed{false};
};
constinit Reader reader;

void wait_while(std::atomic<int>& word, int value, Nanoseconds longest) {
    const timespec limit{longest / clock::second, longest % clock::second};
    syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, value, &limit);
}

void wake(std::atomic<int>& word) { syscall(SYS_futex, &word, FUTEX_WAKE_PRIVATE, INT_MAX); }

void read_names() {
    names.were_read = true;
    const char* list = getenv(channel::counters_variable);
    if (list == nullptr) return;
    strncpy(names.text, list, sizeof names.text - 1);
    char* rest = nullptr;
    for (char* name = strtok_r(names.text, ",", &rest); name != nullptr; name = strtok_r(nullptr, ",", &rest)) {
        if (names.count < most_counters) {
            names.of[names.count++] = name;
        } else {
            names.left_out++;
        }
    }
}

// Threads that share a number share its records.
void start_set(CountedThread& thread, bool papi_works) {
    if (thread.records_number != thread.number) std::ranges::fill(thread.records, 0);
    thread.records_number = thread.number;
    std::ranges::fill(thread.published, 0);
    thread.in_set = 0;
    if (const std::optional<int> set = papi_works ? papi::make_set(thread.id) : std::nullopt) {
        thread.set = *set;
        for (size_t place = 0; place < names.count; place++)
            if (papi::add(*set, names.of[place])) thread.places[thread.in_set++] = place;
        if (thread.in_set == 0 || !papi::start(*set)) {
            papi::destroy(*set);
            thread.in_set = 0;
        }
    }
    runtime::count_loss(Loss::counters_not_started, names.count + names.left_out - thread.in_set);
}

void publish(CountedThread& thread) {
    long long values[most_counters];
    if (thread.in_set == 0 || !papi::read(thread.set, values)) return;
    for (size_t i = 0; i < thread.in_set; i++) {
        const uint8_t place = thread.places[i];
        channel::RecordId& id = thread.records[place];
        if (id == 0)
            id = runtime::add_record(
                channel::CounterRecord{.what = channel::Counted::hardware, .thread = thread.number, .key = place});
        if (values[i] <= thread.published[i]) continue;  // a difference of two events can fall
        runtime::record<channel::CounterRecord>(id).count += values[i] - thread.published[i];
        thread.published[i] = values[i];
    }
}

void publish_all() {
    for (CountedThread* thread = reader.threads; thread != nullptr; thread = thread->next)
        if (thread->state == CountedThread::counting) publish(*thread);
}

void answer(CountedThread& thread, bool papi_works) {
    const int state = thread.state;
    if (state == CountedThread::starting) {
        start_set(thread, papi_works);
        thread.state = CountedThread::counting;
    } else if (state == CountedThread::ending) {
        publish(thread);
        if (thread.number == 0) publish_all();  // the process is probably ending, and the others with it
        if (thread.in_set != 0) papi::destroy(thread.set);
        thread.state = CountedThread::idle;
    } else {
        return;
    }
    wake(thread.state);
}

void* read_counters(void* /*unused*/) {
    pthread_setname_np(pthread_self(), "parscope");
    const bool papi_works = leave_descriptors() && papi::initialise();
    Nanoseconds due = clock::monotonic() + refresh_period;
    for (int seen = reader.requests; !reader.is_dismissed; seen = reader.requests) {
        for (CountedThread* thread = reader.threads; thread != nullptr; thread = thread->next)
            answer(*thread, papi_works);
        if (clock::monotonic() >= due) {
            publish_all();
            due = clock::monotonic() + refresh_period;
        }
        wait_while(reader.requests, seen, std::max<Nanoseconds>(due - clock::monotonic(), 0));
    }
    return nullptr;
}

// The runtime does not hear of such a thread, and none of the program's signals goes to it.
bool start_own_thread(pthread_t& thread, void* (*routine)(void*), void* argument) {
    const SignalsBlocked blocked;
    return PARSCOPE_NEXT(pthread_create)(&thread, nullptr, routine, argument) == 0;
}

void ask(CountedThread& thread, CountedThread::State request) {
    thread.state = request;
    reader.requests++;
    wake(reader.requests);
    const Nanoseconds deadline = clock::monotonic() + patience;
    for (Nanoseconds left = patience; thread.state == request && left > 0; left = deadline - clock::monotonic())
        wait_while(thread.state, request, left);
    if (thread.state == request) reader.has_failed = true;
}

bool join_reader(CountedThread& thread) {
    const SignalsBlocked blocked;
    const runtime::Locked locked(reader.lock);
    if (!reader.is_running) {
        reader.is_dismissed = false;
        reader.is_running = start_own_thread(reader.thread, read_counters, nullptr);
        if (!reader.is_running) return false;
    }
    reader.users++;
    if (!thread.is_listed) {
        thread.is_listed = true;
        thread.next = reader.threads;
        reader.threads = &thread;
    }
    return true;
}

// A process whose threads all call `pthread_exit` ends with the last, which must be the program's: it has the
// descriptors to flush the program's output to.
void leave_reader() {
    const SignalsBlocked blocked;
    const runtime::Locked locked(reader.lock);
    if (--reader.users != 0) return;
    reader.is_dismissed = true;
    reader.requests++;
    wake(reader.requests);
    const Nanoseconds deadline = clock::wall() + patience;
    const timespec until{deadline / clock::second, deadline % clock::second};
    if (pthread_timedjoin_np(reader.thread, nullptr, &until) != 0) reader.has_failed = true;
    reader.is_running = false;
}

}  // namespace

void begin_counting_process() {
    new (&reader) Reader();
    if (!names.were_read) read_names();
    if (has_counters() && !papi::load()) reader.has_failed = true;
}

bool has_counters() { return names.count != 0; }

void begin_counting(CountedThread& thread, uint16_t number) {
    if (!has_counters()) return;
    if (reader.has_failed || !join_reader(thread)) return runtime::count_loss(Loss::counters_not_started, names.count);
    thread.id = static_cast<pid_t>(syscall(SYS_gettid));
    thread.number = number;
    ask(thread, CountedThread::starting);
}

void end_counting(CountedThread& thread) {
    if (thread.state == CountedThread::idle) return;
    if (thread.state == CountedThread::counting && !reader.has_failed) ask(thread, CountedThread::ending);
    leave_reader();
}

// On a thread apart, since PAPI may keep what it opens.
bool find_counter(const char* name, EventCode& code) {
    struct Search {
        const char* name;
        EventCode& code;
        bool is_found;
    } search{name, code, false};
    const auto run = [](void* argument) -> void* {
        auto& asked = *static_cast<Search*>(argument);
        asked.is_found = leave_descriptors() && papi::initialise() && papi::find_event(asked.name, asked.code);
        return nullptr;
    };
    pthread_t thread{};
    return papi::load() && start_own_thread(thread, run, &search) && pthread_join(thread, nullptr) == 0 &&
           search.is_found;
}

}  // namespace parscope::sampler
