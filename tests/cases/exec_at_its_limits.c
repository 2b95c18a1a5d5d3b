// Calls of `exec` that fail, that only just succeed, or that come by the hundred from children of `vfork`.
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

static char* arguments[] = {"true", NULL};

static int error_of(const char* volatile path, char** environment) {
    int status = 0;
    const pid_t child = vfork();
    if (child == 0) _exit(execve(path, arguments, environment) < 0 ? errno : 0);
    return waitpid(child, &status, 0) == child ? WEXITSTATUS(status) : -1;
}

static long pages(void) {
    long count = 0;
    FILE* file = fopen("/proc/self/statm", "r");
    return fscanf(file, "%ld", &count) == 1 && fclose(file) == 0 ? count : -1;
}

int main(void) {
    static char text[128 << 10];
    char* wild[] = {(char*)8, NULL};
    char* large[] = {text, NULL};
    printf("%d %d %d %d %d\n", error_of((char*)8, NULL), error_of("/bin/true", (char**)8), error_of("/bin/true", wild),
           error_of("/", NULL), error_of("", NULL));

    error_of("/bin/true", NULL);
    const long before = pages();
    for (int i = 0; i < 200; i++) error_of("/bin/true", NULL);
    puts(pages() - before < 150 ? "no leak" : "a leak");

    const struct rlimit stack = {512 << 10, 512 << 10};  // leaves 128 KiB for the environment
    setrlimit(RLIMIT_STACK, &stack);
    for (size_t size = sizeof text - 1; size > sizeof text - 200; size -= 50) {
        memset(text, 0, sizeof text);
        memset(text, 'x', size);
        printf("%d ", error_of("/bin/true", large));
    }
}
