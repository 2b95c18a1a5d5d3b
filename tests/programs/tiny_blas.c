// Makes tiny calls of BLAS, LAPACK and FFTW without pause, and prints a sum of their results and the floating-point
// flags. With an argument it makes only products of vectors of that length, and prints their CPU and wall time.
#include <fenv.h>
#include <fftw3.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#ifdef WIDE
typedef int64_t Integer;
#else
typedef int Integer;
#endif

enum { ROUNDS = 60000, COLUMN_MAJOR = 102, NO_TRANSPOSE = 111 };

double ddot_(), cblas_ddot(Integer, const double*, Integer, const double*, Integer);
double _Complex zdotu_();
void cblas_daxpy(Integer, double, const double*, Integer, double*, Integer), dpotrf_();
void cblas_dgemm(int, int, int, Integer, Integer, Integer, double, const double*, Integer, const double*, Integer,
                 double, double*, Integer);

static double x[4096], y[4096], z[16];
static const Integer one = 1, two = 2;

static double now(clockid_t clock) {
    struct timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec + time.tv_nsec / 1e9;
}

int main(int argc, char** argv) {
    double sum = 0;
    for (int i = 0; i < 4096; i++) x[i] = i % 5;
    if (argc > 1) {
        const Integer length = atoi(argv[1]);
        const double start = now(CLOCK_MONOTONIC), cpu_before = now(CLOCK_THREAD_CPUTIME_ID);
        for (int i = 0; i < 10 * ROUNDS; i++) ddot_(&length, x, &one, x, &one);
        return printf("%f %f\n", now(CLOCK_THREAD_CPUTIME_ID) - cpu_before, now(CLOCK_MONOTONIC) - start) < 0;
    }
    fftw_complex points[4] = {{1}};
    const fftw_plan plan = fftw_plan_dft_1d(4, points, (fftw_complex*)y + 100, FFTW_FORWARD, FFTW_ESTIMATE);
    feclearexcept(FE_ALL_EXCEPT);
    for (int i = 0; i < ROUNDS; i++) {
        const Integer length = 9 + i % 6;
        Integer info;
        double square[4] = {4, 0, 0, 4};
        sum += ddot_(&length, x, &one, x, &one) + cblas_ddot(3, x, 1, y, 1) + __imag__ zdotu_(&two, x, &one, x, &one);
        cblas_daxpy(4, 2, x, 1, y, 1);
        cblas_dgemm(COLUMN_MAJOR, NO_TRANSPOSE, NO_TRANSPOSE, 2, 3, 1 + i % 2, 3, x, 2, x, 2, -1, z, 2);
        dpotrf_("L", &two, square, &two, &info, 1);
        fftw_execute(plan);
        sum += z[i % 6] + square[0];
    }
    const int flags = fetestexcept(FE_ALL_EXCEPT);
    printf("%.0f %d\n", sum, flags);
}
