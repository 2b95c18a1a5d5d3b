// Each child leaves a region open, and calls `_exit` in a signal handler at another of the first instructions of a call
// in which parscope takes a lock. For x86-64, where a program can step through itself.
#include <parscope.h>
#include <pthread.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "check.h"

static volatile sig_atomic_t steps_left;

static void step(int number) {
    if (number == SIGTRAP && steps_left-- == 0) _exit(0);
}

static void* idle(void* unused) { return unused; }

int main(void) {
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, idle, NULL) == 0 && pthread_join(thread, NULL) == 0);
    CHECK(signal(SIGTRAP, step) != SIG_ERR);
    for (int steps = 0, status; steps < 120; steps += 4) {
        if (fork() == 0) {
            alarm(10);
            parscope_begin("open");
            steps_left = steps;
            __asm__ volatile("pushfq; orq $0x100, (%rsp); popfq");
            pthread_create(&thread, NULL, idle, NULL);
            _exit(1);
        }
        CHECK(wait(&status) > 0 && status == 0);
    }
    return puts("ok") < 0;
}
