#include "record/clock/clock.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "record/clock/floating_point.hpp"

namespace parscope::clock {
namespace {

// The kernel takes a source off this list when it finds that it drifts, or differs between cores.
bool kernel_offers(const char* name) {
    const int file = open("/sys/devices/system/clocksource/clocksource0/available_clocksource", O_RDONLY | O_CLOEXEC);
    if (file < 0) return false;
    char names[256] = " ";
    const ssize_t size = ::read(file, names + 1, sizeof names - 2);
    close(file);
    return size > 0 && strstr(names, name) != nullptr;
}

}  // namespace

Nanoseconds read_system(clockid_t id) {
    timespec now{};
    clock_gettime(id, &now);
    return nanoseconds(now);
}

Nanoseconds monotonic() { return read_system(CLOCK_MONOTONIC); }
Nanoseconds wall() { return read_system(CLOCK_REALTIME); }

Source best_source() {
    if (arch::counter_may_be_slow) counter_doublings = doublings_for(arch::counter_frequency());
    const char* wish = getenv("PARSCOPE_CLOCK");
    if (wish != nullptr && strcmp(wish, "system") == 0) return Source::system;
    return arch::has_steady_cycle_counter() && kernel_offers(arch::clock_source) ? Source::cycle_counter
                                                                                 : Source::system;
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

double timer_overhead(Source source) {
    return keeping_float_state([source] {
        // The least of several tries, since any one may be interrupted.
        const auto attempt = [source] { return overhead_of([source] { return read(source); }); };
        return std::min({attempt(), attempt(), attempt(), attempt()});
    });
}

}  // namespace parscope::clock
