// Loads librt late, as Python does with its module of shared memory, and says what it finds before and after.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>

int main(void) {
    const char* absent[] = {"shm_open", "aio_read", "closefrom", "close_range", "execveat"};
    for (int i = 0; i < 5; i++) printf("%d ", dlsym(RTLD_DEFAULT, absent[i]) != NULL);
    if (!dlopen("librt.so.1", RTLD_NOW | RTLD_GLOBAL)) return 1;
    int (*open_shared)(const char*, int, int) = dlsym(RTLD_DEFAULT, "shm_open");
    puts(open_shared("/parscope-absent", O_RDONLY, 0) < 0 && errno == ENOENT ? "works" : "fails");
}
