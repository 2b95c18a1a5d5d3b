/* No MPI. While a second thread allocates, starts 43 children (40 fork, 1 vfork, 1 system, 1 popen), then replaces
 * itself by exec with an empty environment and computes for 0.2 s. The children must add nothing to the output it
 * reads. Right values on /dev/null: the parent makes 10 write calls, 1000 bytes (5 before the children, 5 after, none
 * lost to the exec); each forked child makes 1 write call, 7 bytes, and inherits none of the parent's counts. */
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "check.h"

static atomic_int stop;

static void* allocate(void* unused) {
    while (!stop) {
        void* volatile block = malloc(5000);
        free(block);
    }
    return unused;
}

static int exit_code(pid_t child) {
    int status;
    CHECK(child > 0 && waitpid(child, &status, 0) == child && WIFEXITED(status));
    return WEXITSTATUS(status);
}

__attribute__((noinline)) static pid_t start_by_vfork(void) {
    const pid_t child = vfork();
    if (child == 0) {
        execl("/bin/sh", "sh", "-c", "exit 4", (char*)NULL);
        _exit(127);
    }
    return child;
}

int main(int argc, char** argv) {
    if (argc > 1 && strcmp(argv[1], "again") == 0) {
        const clock_t end = clock() + CLOCKS_PER_SEC / 5;
        while (clock() < end) continue;
        puts("ok");
        return 0;
    }
    char data[100] = "", reply[200] = "";
    pthread_t thread;
    const int sink = open("/dev/null", O_WRONLY);
    for (int i = 0; i < 5; i++) CHECK(write(sink, data, 100) == 100);
    CHECK(pthread_create(&thread, NULL, allocate, NULL) == 0);

    for (int i = 0; i < 40; i++) {
        const pid_t child = fork();
        if (child == 0) {
            void* volatile block = malloc(5000);
            free(block);
            const int code = write(sink, data, 7) == 7 ? 3 : 1;
            if (i % 2) _exit(code);
            exit(code);
        }
        CHECK(exit_code(child) == 3);
    }
    CHECK(exit_code(start_by_vfork()) == 4);
    const int status = system("exit 5");
    CHECK(WIFEXITED(status) && WEXITSTATUS(status) == 5);
    FILE* child_output = popen("/bin/sh -c '/bin/echo hello' 2>&1", "r");
    CHECK(child_output && fread(reply, 1, sizeof reply - 1, child_output) == 6 && strcmp(reply, "hello\n") == 0);
    CHECK(pclose(child_output) == 0);
    CHECK(wait(NULL) == -1 && errno == ECHILD);

    stop = 1;
    pthread_join(thread, NULL);
    for (int i = 0; i < 5; i++) CHECK(write(sink, data, 100) == 100);
    char* const no_environment[] = {NULL};
    execle("/proc/self/exe", argv[0], "again", (char*)NULL, no_environment);
    return 1;
}
