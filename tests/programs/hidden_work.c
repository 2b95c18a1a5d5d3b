// A library whose exported functions leave their work to static ones, as PETSc's do. INLINED makes another build of it.
#include <stdlib.h>

#ifdef INLINED
#define HIDDEN static inline __attribute__((always_inline))
#else
#define HIDDEN static __attribute__((noipa))
#endif

static volatile double sum;
static void* volatile space;

HIDDEN void eliminate(long steps) {
    for (long i = 0; i < steps; i++) sum += 1;
}

HIDDEN void pivot(long steps) {
    for (long i = 0; i < steps; i++) sum += 2;
}

HIDDEN void sweep(long steps) {
    space = malloc(1000000);
    for (long i = 0; i < steps; i++) sum += 3;
}

double factorise(long steps) {
    eliminate(2 * steps);
    pivot(steps);
    return sum;
}

double substitute(long steps) {
    sweep(steps);
    return sum;
}
