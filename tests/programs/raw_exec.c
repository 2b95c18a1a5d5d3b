// Runs its arguments without the C library's `exec`, as programs in Go do: [--unset NAME] PROGRAM...
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

extern char** environ;

int main(int argc, char** argv) {
    if (argc > 3 && strcmp(argv[1], "--unset") == 0 && unsetenv(argv[2]) == 0) argv += 2;
    if (argc > 1) syscall(SYS_execve, argv[1], argv + 1, environ);
    return 127;
}
