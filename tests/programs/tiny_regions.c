// Opens tiny regions without pause, annotated and parallel. A few are long, and it prints the seconds of those.
#include <omp.h>
#include <parscope.h>
#include <stdio.h>

enum { ROUNDS = 150000 };

static double long_ones[2];

static void work(int round, double* total) {
    if (round % 50000 != 0) return;
    const double start = omp_get_wtime();
    while (omp_get_wtime() < start + 0.05) continue;
    *total += omp_get_wtime() - start;
}

int main(void) {
    parscope_begin("all");
    for (int i = 1; i <= ROUNDS; i++) {
        parscope_begin("tiny");
        work(i, &long_ones[0]);
        parscope_end();
    }
    parscope_end();
    for (int i = 1; i <= ROUNDS; i++) {
#pragma omp parallel num_threads(1)
        work(i, &long_ones[1]);
    }
    printf("%f %f\n", long_ones[0], long_ones[1]);
}
