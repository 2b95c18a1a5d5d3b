// Preloaded, it gives parscope's code a false clock, and leaves the program's alone.
//     FALSE_CLOCK="ORIGIN OFFSET RATE"
// The wall clock is OFFSET seconds ahead. From ORIGIN, in seconds of the wall clock, all clocks run RATE times as fast.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <poll.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static int (*true_clock)(clockid_t, struct timespec*);
static double origin, offset, rate = 1;
static uintptr_t library_begin, library_end;
static int is_collector;

static int64_t nanoseconds(clockid_t clock) {
    struct timespec time;
    true_clock(clock, &time);
    return time.tv_sec * 1000000000 + time.tv_nsec;
}

static int find_library(struct dl_phdr_info* module, size_t size, void* unused) {
    for (int i = 0; strstr(module->dlpi_name, "libparscope.so") != NULL && i < module->dlpi_phnum; i++) {
        if (module->dlpi_phdr[i].p_type != PT_LOAD) continue;
        library_begin = module->dlpi_addr;
        library_end = library_begin + module->dlpi_phdr[i].p_vaddr + module->dlpi_phdr[i].p_memsz;
    }
    return 0;
}

static void prepare(void) {
    true_clock = dlsym(RTLD_NEXT, "clock_gettime");
    if (getenv("FALSE_CLOCK") != NULL) sscanf(getenv("FALSE_CLOCK"), "%lf %lf %lf", &origin, &offset, &rate);
    dl_iterate_phdr(find_library, NULL);
    if (strcmp(program_invocation_short_name, "parscope") == 0) library_begin = 0, library_end = UINTPTR_MAX;
}

__attribute__((constructor)) static void at_start(int count, char** arguments) {
    is_collector = count > 1 && strcmp(arguments[1], "collect") == 0;
}

int clock_gettime(clockid_t clock, struct timespec* time) {
    if (true_clock == NULL) prepare();
    const uintptr_t caller = (uintptr_t)__builtin_return_address(0);
    if (caller < library_begin || caller >= library_end || (clock != CLOCK_REALTIME && clock != CLOCK_MONOTONIC))
        return true_clock(clock, time);
    int64_t now = nanoseconds(CLOCK_REALTIME);
    const int64_t since = now - (int64_t)(origin * 1e9);
    if (since > 0) now += (int64_t)((rate - 1) * (double)since);
    if (clock == CLOCK_REALTIME) now += (int64_t)(offset * 1e9);
    *time = (struct timespec){now / 1000000000, now % 1000000000};
    return 0;
}

int poll(struct pollfd* watched, nfds_t count, int milliseconds) {
    if (true_clock == NULL) prepare();
    const int is_fast = is_collector && nanoseconds(CLOCK_REALTIME) > origin * 1e9;
    const int64_t wait =
        is_fast && milliseconds > 0 ? (int64_t)(milliseconds * 1e6 / rate) + 2000000 : milliseconds * INT64_C(1000000);
    return ppoll(watched, count, milliseconds < 0 ? NULL : &(struct timespec){wait / 1000000000, wait % 1000000000},
                 NULL);
}
