// Starts as many threads with small stacks as its argument says, all alive at once. Prints how many mappings it then
// has, and its address space in KiB.
#include <pthread.h>
#include <unistd.h>

#include "check.h"

static pthread_barrier_t all_there;

static void* stay(void* unused) {
    pthread_barrier_wait(&all_there);
    for (;;) pause();
    return unused;
}

int main(int argc, char** argv) {
    const int wanted = atoi(argv[argc - 1]);
    pthread_attr_t attributes;
    pthread_t thread;
    CHECK(pthread_attr_init(&attributes) == 0 && pthread_attr_setstacksize(&attributes, 128 << 10) == 0);
    CHECK(pthread_barrier_init(&all_there, NULL, wanted + 1) == 0);
    for (int i = 0; i < wanted; i++) CHECK(pthread_create(&thread, &attributes, stay, NULL) == 0);
    pthread_barrier_wait(&all_there);
    long mappings = 0, pages = 0;
    FILE* maps = fopen("/proc/self/maps", "r");
    for (int letter; (letter = getc(maps)) != EOF;) mappings += letter == '\n';
    CHECK(fscanf(fopen("/proc/self/statm", "r"), "%ld", &pages) == 1);
    return printf("%ld %ld\n", mappings, pages * getpagesize() >> 10) < 0;
}
