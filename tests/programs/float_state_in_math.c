// Calls BLAS, LAPACK and FFTW on numbers that give exact results, and prints the floating-point flags after each.
#include <fenv.h>
#include <fftw3.h>
#include <stdio.h>

double ddot_(const int*, const double*, const int*, const double*, const int*);
void dgetrf_(const int*, const int*, double*, const int*, int*, int*);

static void report(void) {
    printf("flags %x\n", fetestexcept(FE_ALL_EXCEPT));
    feclearexcept(FE_ALL_EXCEPT);
}

int main(void) {
    static fftw_complex zeros[6];
    const fftw_plan plan = fftw_plan_dft_1d(6, zeros, zeros, FFTW_FORWARD, FFTW_ESTIMATE);
    double identity[4] = {1, 0, 0, 1};
    int one = 1, two = 2, pivots[2], error;
    report();
    for (int i = 0; i < 1000; i++) ddot_(&two, identity, &one, identity, &one);
    report();
    for (int i = 0; i < 1000; i++) dgetrf_(&two, &two, identity, &two, pivots, &error);
    report();
    for (int i = 0; i < 1000; i++) fftw_execute(plan);
    report();
}
