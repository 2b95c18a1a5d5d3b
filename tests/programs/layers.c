// No MPI. In `solve`, three parts of the time go to `relax` by way of 5 recursive calls, and one part to `smooth`,
// which is inlined. Before that the program sleeps for 0.3 s.
#include <time.h>
#include <unistd.h>

static volatile double sink;

static inline __attribute__((always_inline)) void smooth(void) {
    for (int i = 0; i < 100000; i++) sink += i;  // the line of smooth
}

__attribute__((noinline)) static void relax(int depth) {
    if (depth > 0) relax(depth - 1);
    for (int i = 0; i < 50000; i++) sink += i;  // the line of relax
}

__attribute__((noinline)) static void solve(void) {
    relax(5);
    smooth();
}

int main(void) {
    usleep(300000);
    while (clock() < CLOCKS_PER_SEC) solve();
    return 0;
}
