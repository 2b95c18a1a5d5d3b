// Runs its arguments without the C library's `exec`, as programs in Go do.
#include <sys/syscall.h>
#include <unistd.h>

int main(int argc, char** argv, char** environment) {
    if (argc > 1) syscall(SYS_execve, argv[1], argv + 1, environment);
    return 127;
}
