#include "record/probes/sampler/pace.hpp"

#include <sys/resource.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <utility>

#include "record/channel/hash.hpp"
#include "record/channel/settings.hpp"

namespace parscope::sampler {
namespace {

// Delivering a signal takes much of this on a virtual machine.
constexpr Nanoseconds shortest_period = 50 * clock::microsecond;

// However many threads a process has, they yield about as many samples as this many would.
constexpr int threads_at_full_rate = 8;

// A forked child goes on from its parent's, so that a program that forks many stays cheap.
constinit std::atomic<int64_t> process_age{0};  // nanoseconds
constinit Nanoseconds fixed_period = 0;

}  // namespace

bool read_rate() {
    const char* text = getenv(channel::rate_variable);
    if (text == nullptr || *text == '\0') return true;
    const long rate = strtol(text, nullptr, 10);
    if (rate > 0) fixed_period = std::max(clock::second / rate, shortest_period);
    return rate > 0;
}

bool is_fixed_below(Nanoseconds period) { return fixed_period != 0 && fixed_period < period; }

// It is high from one switch for each millisecond of CPU time, until it has fallen to half of that.
void SwitchRate::measure() {
    constexpr int64_t enough_switches = 64;
    rusage usage{};
    if (getrusage(RUSAGE_THREAD, &usage) != 0) return;
    const Nanoseconds cpu = clock::nanoseconds(usage.ru_utime) + clock::nanoseconds(usage.ru_stime) - cpu_;
    const int64_t switches = usage.ru_nvcsw + usage.ru_nivcsw - switches_;
    const Nanoseconds gap = is_high_ ? 2 * clock::millisecond : clock::millisecond;
    if (switches < enough_switches && cpu < enough_switches * gap) return;
    is_high_ = cpu < switches * gap;
    cpu_ += cpu;
    switches_ += switches;
}

void CallRate::measure(uint64_t calls, Nanoseconds period) {
    constexpr Nanoseconds max_gap = 40 * clock::microsecond;
    const bool is_busy = static_cast<int64_t>(calls - std::exchange(calls_, calls)) * max_gap > period;
    busy_periods_ = is_busy ? std::min(busy_periods_ + 1, enough_periods) : 0;
}

void Pace::begin() {
    age_ = 0;
    random_ = channel::mix(reinterpret_cast<uintptr_t>(this), clock::monotonic());
}

void Pace::age_by(Nanoseconds time) {
    age_ += time;
    process_age.fetch_add(time, std::memory_order_relaxed);
}

Nanoseconds Pace::period() const {
    if (fixed_period != 0) return fixed_period;
    return falling_period(
        std::max(age_, Nanoseconds(process_age.load(std::memory_order_relaxed)) / threads_at_full_rate));
}

int64_t Pace::draw(int64_t limit) {
    random_ = channel::mix(random_, 1);
    return static_cast<int64_t>(random_ % static_cast<uint64_t>(limit)) + 1;
}

int64_t Pace::vary(int64_t period) {
    const int64_t change = period * 3 / 100 + draw(period * 7 / 100 + 1) - 1;
    return draw(2) == 1 ? period + change : period - change;
}

}  // namespace parscope::sampler
