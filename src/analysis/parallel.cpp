#include "analysis/parallel.hpp"

#include <sched.h>

#include <algorithm>
#include <atomic>
#include <future>
#include <vector>

namespace parscope::analysis {

size_t usable_cores() {
    constexpr int max_cores = 4;
    cpu_set_t cpus;
    // It fails on a machine with more CPUs than the set holds.
    return sched_getaffinity(0, sizeof cpus, &cpus) == 0 ? std::min(CPU_COUNT(&cpus), max_cores) : max_cores;
}

void parallel_for(size_t count, size_t threads, const std::function<void(size_t)>& work) {
    std::atomic<size_t> next = 0;
    const auto work_on = [&] {
        for (size_t number = next++; number < count; number = next++) work(number);
    };
    // Where no thread can be had, this one does it all.
    std::vector<std::future<void>> others;
    while (others.size() + 1 < std::min(threads, count))
        others.push_back(std::async(std::launch::async | std::launch::deferred, work_on));
    work_on();
    for (std::future<void>& other : others) other.get();
}

}  // namespace parscope::analysis
