// Recursion 150 deep whose path differs each time, as in a search, on so many threads and for so many seconds of CPU
// time in all. Nearly all of that is in `evaluate`.
#include <pthread.h>
#include <stdlib.h>
#include <time.h>

static _Thread_local volatile double sink;
static _Thread_local unsigned long state = 88172645463325252;
static void (*moves[3])(int);
static double seconds;

__attribute__((noipa)) static void evaluate(void) {
    for (int i = 0; i < 100000; i++) sink += i;
}

#define MOVE(name)                                                       \
    __attribute__((noipa)) static void name(int depth) {                 \
        state ^= state << 13, state ^= state >> 7, state ^= state << 17; \
        depth == 0 ? evaluate() : moves[(state >> 20) % 3](depth - 1);   \
        sink += depth;                                                   \
    }
MOVE(left)
MOVE(right)
MOVE(ahead)

__attribute__((noipa)) static void* search(void* unused) {
    while (clock() < seconds * CLOCKS_PER_SEC) left(150);
    return unused;
}

int main(int argc, char** argv) {
    moves[0] = left, moves[1] = right, moves[2] = ahead;
    seconds = atof(argv[2]);
    pthread_t thread;
    for (int i = 1; i < atoi(argv[1]); i++) pthread_create(&thread, NULL, search, NULL);
    search(NULL);
    return 0;
}
