// Starts a program in each way that libc has, with a changed environment: ROUTE PROGRAM.
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static const char* route;
static char* arguments[2];
static char* given[] = {"FIRST=1", "LD_PRELOAD=libm.so.6", "PATH=/absent::/usr/bin", "no name", "LAST=", NULL};

static int is(const char* name) { return strcmp(route, name) == 0; }

static void replace(int unused) {
    const char* path = arguments[0];
    const char* name = strrchr(path, '/') + 1;
    if (is("execve") || is("handler")) execve(path, arguments, given);
    if (is("execv")) execv(path, arguments);
    if (is("execvp")) execvp(name, arguments);
    if (is("execvpe")) execvpe(name, arguments, given);
    if (is("execl")) execl(path, path, NULL);
    if (is("execlp")) execlp(name, path, NULL);
    if (is("execle")) execle(path, path, NULL, given);
    if (is("fexecve")) fexecve(open(path, O_RDONLY), arguments, given);
#if __GLIBC_PREREQ(2, 34)
    if (is("execveat")) execveat(open("/", O_PATH), path + 1, arguments, given, unused);
#endif
    printf("%s\n", strerror(errno));
}

static void* start(void* unused) {
    pid_t child = 0;
    int status = 0;
    if (is("system")) {
        printf("%d\n", system(arguments[0]));
    } else if (is("posix_spawn") || is("posix_spawnp")) {
        const int error = is("posix_spawn")
                              ? posix_spawn(&child, arguments[0], NULL, NULL, arguments, given)
                              : posix_spawnp(&child, strrchr(arguments[0], '/') + 1, NULL, NULL, arguments, given);
        printf("%s\n", strerror(error));
    } else if (is("vfork")) {
        if ((child = vfork()) == 0) _exit(execve(arguments[0], arguments, given) < 0 ? errno : 0);
    } else if (is("handler")) {
        signal(SIGUSR1, replace);
        raise(SIGUSR1);
    } else {
        replace(0);
    }
    if (child > 0 && waitpid(child, &status, 0) == child) printf("%d\n", status);
    return unused;
}

int main(int argc, char** argv) {
    if (argc != 3) return 2;
    route = argv[1];
    arguments[0] = argv[2];
    environ = given;
    if (is("popen")) return printf("%d\n", pclose(popen(arguments[0], "w"))) < 0;
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, PTHREAD_STACK_MIN);
    pthread_t thread;
    return pthread_create(&thread, &small, start, NULL) != 0 || pthread_join(thread, NULL) != 0;
}
