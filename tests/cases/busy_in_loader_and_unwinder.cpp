// No MPI. Four threads spend their time where the C library and the unwinder hold locks; the program must finish.
// Right values: load_and_unload makes 3000 dlopen and 3000 dlclose calls; throw_and_catch throws 100000 exceptions;
// walk_stack makes 100000 backtrace and 100000 dl_iterate_phdr calls; allocate makes 1000000 malloc calls of 4096 bytes
// (4096000000 bytes) and as many free calls. Every stack of those threads contains one of these four functions.
#include <dlfcn.h>
#include <execinfo.h>
#include <link.h>

#include <cstdio>
#include <cstdlib>
#include <thread>

#include "check.h"

__attribute__((noipa)) static void load_and_unload() {
    for (int i = 0; i < 3000; i++) {
        void* library = dlopen(i % 2 ? "libresolv.so.2" : "libutil.so.1", RTLD_NOW | RTLD_LOCAL);
        CHECK(library != nullptr && dlclose(library) == 0);
    }
}

__attribute__((noipa)) static void fail(int value) { throw value; }

__attribute__((noipa)) static void throw_and_catch() {
    int caught = 0;
    for (int i = 0; i < 100000; i++) {
        try {
            fail(i);
        } catch (int value) {
            caught += value == i;
        }
    }
    CHECK(caught == 100000);
}

__attribute__((noipa)) static void walk_stack() {
    for (int i = 0; i < 100000; i++) {
        void* frames[16];
        CHECK(backtrace(frames, 16) > 1);
        dl_iterate_phdr([](dl_phdr_info*, size_t, void*) { return 0; }, nullptr);
    }
}

__attribute__((noipa)) static void allocate() {
    for (int i = 0; i < 1000000; i++) {
        void* volatile block = std::malloc(4096);
        CHECK(block != nullptr);
        std::free(block);
    }
}

int main() {
    std::thread threads[] = {std::thread(load_and_unload), std::thread(throw_and_catch), std::thread(walk_stack),
                             std::thread(allocate)};
    for (std::thread& thread : threads) thread.join();
    std::puts("ok");
}
