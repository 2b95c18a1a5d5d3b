// Writes and reads a few bytes at a time. With an argument, a signal handler holds up some of its writes, and it prints
// the seconds for which it did.
#include <fcntl.h>
#include <signal.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#include "check.h"

enum { ROUNDS = 150000, LIMIT = 1 << 20 };

static double held;

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + time.tv_nsec / 1e9;
}

static void stall(int signal) {
    const double start = now();
    while (now() < start + 0.1) continue;
    held += now() - start + 0 * signal;
}

int main(int argc, char** argv) {
    char bytes[8] = "12345678";
    const int file = open("tiny", O_RDWR | O_CREAT, 0600);
    signal(SIGXFSZ, stall);
    CHECK(setrlimit(RLIMIT_FSIZE, &(struct rlimit){LIMIT, LIMIT}) == 0);
    for (int i = 1; i <= ROUNDS; i++) {
        CHECK(pwrite(file, bytes, 8, 0) == 8 && lseek(file, 2, SEEK_SET) == 2 && read(file, bytes, 5) == 5);
        if (argc > 1 && argv[1] && i % 50000 == 0) CHECK(pwrite(file, bytes, 8, LIMIT) == -1);
    }
    printf("%f\n", held);
}
