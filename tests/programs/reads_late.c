// Makes calls that might block and do not, and then waits a third of a second for a pipe.
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

int main(void) {
    int ends[2];
    char byte;
    if (pipe(ends) != 0) return 1;
    const pid_t writer = fork();
    if (writer == 0) return usleep(333333) != 0 || write(ends[1], "", 1) != 1;
    for (int i = 0; i < 3; i++) nanosleep(&(struct timespec){.tv_nsec = -1}, NULL);
    return read(ends[0], &byte, 1) != 1 || waitpid(writer, NULL, 0) != writer;
}
