#include "record/probes/cuda/module/time_limit.hpp"

#include <pthread.h>

#include "record/probes/cuda/module/cupti.hpp"

namespace parscope::cuda {
namespace {

bool start_joinable(pthread_t& thread, void (*work)()) {
    const auto run = [](void* given) -> void* {
        pthread_setname_np(pthread_self(), "parscope");
        as_own_work(reinterpret_cast<void (*)()>(given));
        return nullptr;
    };
    return pthread_create(&thread, nullptr, run, reinterpret_cast<void*>(work)) == 0;
}

}  // namespace

Nanoseconds monotonic_ns() {
    timespec time{};
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * second_ns + time.tv_nsec;
}

bool start_thread(void (*work)()) {
    pthread_t thread{};
    return start_joinable(thread, work) && pthread_detach(thread) == 0;
}

void run_for_at_most(Nanoseconds timeout_ns, void (*work)()) {
    pthread_t thread{};
    // Without the work the program's profiler is certain to be refused, and a deadlock is rare.
    if (!start_joinable(thread, work)) return work();
    if (!await(timeout_ns, [&] { return pthread_tryjoin_np(thread, nullptr) == 0; })) pthread_detach(thread);
}

}  // namespace parscope::cuda
