// Threads and their signal handlers all add regions, files and blocks at once, while the main thread forks. So
// parscope's memory grows under each of them.
#include <fcntl.h>
#include <parscope.h>
#include <pthread.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "check.h"

enum { threads = 16, regions = 500 };

static void on_alarm(int unused) { close(open("by_handler", O_CREAT | O_WRONLY, 0600)); }

static void* work(void* number) {
    for (int i = 0; i < regions; i++) {
        char name[64];
        snprintf(name, sizeof name, "thread_%ld_region_%d", (long)number, i);
        parscope_begin_at(name, NULL, 0);
        void* volatile block = malloc(100000);
        free(block);
        // It stays open, so that the table of descriptors grows too.
        if (i < 100) CHECK(write(open(name, O_CREAT | O_WRONLY, 0600), "x", 1) == 1);
        parscope_end();
    }
    return NULL;
}

int main(void) {
    pthread_t started[threads];
    const struct itimerval often = {{0, 500}, {0, 500}};
    CHECK(setrlimit(RLIMIT_NOFILE, &(struct rlimit){2048, 2048}) == 0);
    CHECK(signal(SIGALRM, on_alarm) != SIG_ERR && setitimer(ITIMER_REAL, &often, NULL) == 0);
    for (long i = 0; i < threads; i++) CHECK(pthread_create(&started[i], NULL, work, (void*)i) == 0);
    for (int i = 0, status; i < 10; i++) {
        if (fork() == 0) _exit(0);
        CHECK(wait(&status) > 0 && status == 0);
    }
    for (int i = 0; i < threads; i++) pthread_join(started[i], NULL);
    puts("ok");
}
