// A thread with a stack of 16 KiB, of which it uses 9 KiB, allocates a large block and then does what the argument
// says: return, fork, or exit. Link it with -z now.
#include <pthread.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "check.h"

static void* work(void* ending) {
    volatile char frame[9 << 10];
    for (long i = sizeof frame - 1; i >= 0; i--) frame[i] = 1;
    void* volatile block = malloc(100000);
    free(block);
    if (strcmp(ending, "fork") == 0) {
        int status = -1;
        if (fork() == 0) _exit(0);
        CHECK(wait(&status) > 0 && status == 0);
    }
    CHECK(write(STDOUT_FILENO, "ok\n", 3) == 3);
    if (strcmp(ending, "exit") == 0) _exit(0);
    return frame[0] ? NULL : ending;
}

int main(int argc, char** argv) {
    pthread_attr_t attributes;
    pthread_t thread;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 16 << 10);
    CHECK(argc == 2 && pthread_create(&thread, &attributes, work, argv[1]) == 0);
    return pthread_join(thread, NULL);
}
