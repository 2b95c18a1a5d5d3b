// Uses threads, the heap, a file and the processor, on whatever C library it is built for.
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static void* compute(void* unused) {
    while (clock() < CLOCKS_PER_SEC / 10)
        for (volatile int i = 0; i < 100000; i++) continue;
    return unused;
}

int main(void) {
    pthread_t thread;
    if (pthread_create(&thread, NULL, compute, NULL) != 0 || pthread_join(thread, NULL) != 0) return 1;
    char* volatile block = calloc(1, 1 << 24);
    FILE* file = fopen("written", "w");
    if (file == NULL || fwrite(block, 1, 1000, file) != 1000 || fclose(file) != 0) return 2;
    free(block);
    return puts("ok") < 0;
}
