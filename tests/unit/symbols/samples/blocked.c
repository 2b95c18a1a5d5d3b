// Blocks in the way that its argument names until its input ends, and exits with 0 only if nothing disturbed it.
#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <unistd.h>

#define APART __attribute__((noinline, noclone))

static atomic_int finished;

static void say_ready(void) {
    if (write(1, "r", 1) != 1) exit(2);
}

APART static void wait_in_poll(void) {
    struct pollfd input = {0, POLLIN, 0};
    say_ready();
    if (poll(&input, 1, -1) != 1) exit(1);
}

// epoll_wait fails with EINTR after any stop.
APART static void wait_in_epoll(int timeout_ms) {
    struct epoll_event event = {EPOLLIN, {0}};
    const int set = epoll_create1(0);
    epoll_ctl(set, EPOLL_CTL_ADD, 0, &event);
    say_ready();
    for (int ready = 0; ready == 0;) {
        for (volatile int i = 0; i < 200000; i++) continue;
        ready = epoll_wait(set, &event, 1, timeout_ms);
        if (ready < 0) exit(1);
    }
}

APART static void* spin(void* unused) {
    say_ready();
    while (!finished) continue;
    return unused;
}

APART static void in_handler(int signal) {
    (void)signal;
    wait_in_poll();
}

APART static void recurse(int depth) {
    if (depth > 0) {
        recurse(depth - 1);
    } else {
        wait_in_poll();
    }
}

int main(int argc, char** argv) {
    const char* way = argv[argc - 1];
    if (strcmp(way, "poll") == 0) wait_in_poll();
    if (strcmp(way, "epoll") == 0) wait_in_epoll(-1);
    if (strcmp(way, "brief-epolls") == 0) wait_in_epoll(1);
    if (strcmp(way, "deep") == 0) recurse(1000);
    if (strcmp(way, "handler") == 0) {
        signal(SIGUSR1, in_handler);
        raise(SIGUSR1);
    }
    if (strcmp(way, "threads") == 0) {
        pthread_t thread;
        char byte;
        pthread_create(&thread, NULL, spin, NULL);
        if (read(0, &byte, 1) != 0) return 1;
        finished = 1;
        pthread_join(thread, NULL);
    }
    return 0;
}
