// Says whether its C library has some waits of glibc 2.30, by a weak reference and by dlsym.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>

extern int sem_clockwait(void*, int, const void*) __attribute__((weak));

int main(void) {
    printf("%d %d %d\n", sem_clockwait != NULL, dlsym(RTLD_DEFAULT, "pthread_cond_clockwait") != NULL,
           dlsym(RTLD_DEFAULT, "pthread_mutex_clocklock") != NULL);
}
