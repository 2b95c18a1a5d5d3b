// Writes to the file that its argument names, has threads compute, and prints what `close` then says. A child holds the
// file too, and ends last.
#include <fcntl.h>
#include <unistd.h>

#include "parts.h"

static void* work(void* unused) {
    compute(0.1);
    return unused;
}

static void* stay(void* unused) {
    for (;;) pause();
    return unused;
}

int main(int argc, char** argv) {
    const int file = open(argv[argc - 1], O_WRONLY);
    int computed[2], closed[2];
    pthread_t thread;
    char byte;
    CHECK(write(file, "x", 1) == 1 && pipe(computed) == 0 && pipe(closed) == 0);
    const int is_child = fork() == 0;
    CHECK(pthread_create(&thread, NULL, stay, NULL) == 0);
    on_a_thread(work);
    work(NULL);
    if (is_child) return write(computed[1], "", 1) != 1 || read(closed[0], &byte, 1) != 1;
    CHECK(read(computed[0], &byte, 1) == 1);
    puts(close(file) == 0 ? "closed" : strerror(errno));
    return write(closed[1], "", 1) != 1;
}
