#include "record/clock/clock.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "record/clock/floating_point.hpp"

#if defined(__x86_64__)
#include <cpuid.h>
#endif

namespace parscope::clock {
namespace {

// The kernel takes a source off this list when it finds that it drifts, or differs between cores.
[[maybe_unused]] bool kernel_offers(const char* name) {
    const int file = open("/sys/devices/system/clocksource/clocksource0/available_clocksource", O_RDONLY | O_CLOEXEC);
    if (file < 0) return false;
    char names[256] = " ";
    const ssize_t size = ::read(file, names + 1, sizeof names - 2);
    close(file);
    return size > 0 && strstr(names, name) != nullptr;
}

bool counter_is_trustworthy() {
#if defined(__x86_64__)
    constexpr unsigned power_leaf = 0x80000007;
    constexpr unsigned invariant_rate = 1U << 8;
    unsigned a = 0, b = 0, c = 0, d = 0;
    int access = PR_TSC_ENABLE;
    prctl(PR_GET_TSC, &access);
    return access == PR_TSC_ENABLE && __get_cpuid(power_leaf, &a, &b, &c, &d) != 0 && (d & invariant_rate) != 0 &&
           kernel_offers(" tsc ");
#elif defined(__aarch64__)
    return kernel_offers(" arch_sys_counter ");
#else
    return false;
#endif
}

}  // namespace

Nanoseconds read_system(clockid_t id) {
    timespec now{};
    clock_gettime(id, &now);
    return now.tv_sec * second + now.tv_nsec;
}

Nanoseconds monotonic() { return read_system(CLOCK_MONOTONIC); }
Nanoseconds wall() { return read_system(CLOCK_REALTIME); }

Source best_source() {
    const char* wish = getenv("PARSCOPE_CLOCK");
    if (wish != nullptr && strcmp(wish, "system") == 0) return Source::system;
    return counter_is_trustworthy() ? Source::cycle_counter : Source::system;
}

Anchor anchor(Source source, Nanoseconds (*other)()) {
    // The tightest of several tries, since any one may be interrupted.
    Anchor best;
    Ticks narrowest = UINT64_MAX;
    for (int attempt = 0; attempt < 8; attempt++) {
        const Ticks before = read(source);
        const Nanoseconds time = other();
        const Ticks width = read(source) - before;
        if (width < narrowest) {
            narrowest = width;
            best = {before + width / 2, time};
        }
    }
    return best;
}

double nanoseconds_per_tick(Source source, Anchor since, Nanoseconds at_least) {
    if (source == Source::system) return 1;
    Anchor now = anchor(source, monotonic);
    while (now.time - since.time < at_least || now.ticks == since.ticks) now = anchor(source, monotonic);
    return keeping_float_state(
        [&] { return static_cast<double>(now.time - since.time) / static_cast<double>(now.ticks - since.ticks); });
}

double floor_ticks(Source source) {
    constexpr int readings = 64;
    Ticks least = UINT64_MAX;
    for (int attempt = 0; attempt < 4; attempt++) {
        const Ticks first = read(source);
        Ticks last = first;
        for (int i = 0; i < readings; i++) last = read(source);
        least = std::min(least, last - first);
    }
    return keeping_float_state([&] { return 2.0 * static_cast<double>(least) / readings; });
}

}  // namespace parscope::clock
