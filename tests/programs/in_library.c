// With NAME, a library whose function of that name computes for 0.2 s. Without, a program that calls it.
#include <time.h>

void work(void);

#ifdef NAME
__attribute__((noipa)) static void NAME(void) {
    for (volatile long i = 0; i % 1000000 != 0 || clock() < CLOCKS_PER_SEC / 5; i++) continue;
}

void work(void) { NAME(); }
#else
int main(void) { work(); }
#endif
