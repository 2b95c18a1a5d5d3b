// A library whose constructor writes 3,000 bytes, which is before parscope's has run.
#include <fcntl.h>
#include <unistd.h>

__attribute__((constructor)) static void write_early(void) {
    static const char zeros[3000];
    const int file = open("early", O_CREAT | O_WRONLY, 0600);
    if (write(file, zeros, sizeof zeros) < 0) _exit(1);
    close(file);
}
