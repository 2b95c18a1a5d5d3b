// Blocks for 0.2 s, and then computes for 0.6 s while its main thread is still in that call: in a signal handler, or
// with the argument `worker` in a thread that it joins.
#include <pthread.h>
#include <signal.h>
#include <time.h>
#include <unistd.h>

__attribute__((noipa)) void burn(int unused) {
    while (clock() < 0.6 * CLOCKS_PER_SEC)
        for (volatile int i = unused; i < 100000; i++) continue;
}

static void* work(void* unused) {
    burn(0);
    return unused;
}

int main(int argc, char** argv) {
    pthread_t worker;
    if (argc > 1) {
        usleep(200000);
        return pthread_create(&worker, NULL, work, argv) || pthread_join(worker, NULL);
    }
    signal(SIGALRM, burn);
    ualarm(200000, 0);
    pause();
}
