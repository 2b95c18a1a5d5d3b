/* No MPI. Closes every descriptor above 2, clears its environment, enters a new directory, and points
 * descriptors 3..255 at its own file, which must hold only what it wrote; nothing else may appear in that directory,
 * which it then removes. Last it points those descriptors at standard output, which must hold exactly "ok" once the
 * process has ended. Right values: moved_XXXXXX/own.dat has 1 open, 253 write calls (each on another descriptor), 1012
 * bytes; /dev/null has 200000 write calls, 200000 bytes; compute has 0.3 s of CPU time. Results belong under the
 * starting directory. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "check.h"

__attribute__((noinline)) static void compute(void) {
    const clock_t end = clock() + CLOCKS_PER_SEC * 3 / 10;
    while (clock() < end)
        for (volatile int i = 0; i < 100000; i++) continue;
}

int main(void) {
    char directory[] = "moved_XXXXXX";
    struct stat info;
    for (int fd = 3; fd < 1024; fd++) close(fd);
    syscall(SYS_close_range, 3, ~0U, 0);
    CHECK(clearenv() == 0);
    CHECK(mkdtemp(directory) != NULL && chdir(directory) == 0);

    CHECK(open("own.dat", O_WRONLY | O_CREAT | O_APPEND, 0600) == 3);
    for (int fd = 4; fd <= 255; fd++) CHECK(dup2(3, fd) == fd);
    for (int fd = 3; fd <= 255; fd++) CHECK(write(fd, "mine", 4) == 4);
    const int sink = open("/dev/null", O_WRONLY);
    CHECK(sink == 256);
    for (int i = 0; i < 200000; i++) CHECK(write(sink, "x", 1) == 1);
    compute();

    CHECK(fstat(3, &info) == 0 && info.st_size == 1012);
    char from_inside[32];
    snprintf(from_inside, sizeof from_inside, "../%s", directory);
    CHECK(unlink("own.dat") == 0 && rmdir(from_inside) == 0);
    for (int fd = 3; fd <= 255; fd++) CHECK(dup2(1, fd) == fd);
    puts("ok");
    return 0;
}
