// Multiplies matrices, with whichever BLAS the loader finds.
#include <mpi.h>
#include <stdio.h>

void dgemm_(const char*, const char*, const int*, const int*, const int*, const double*, const double*, const int*,
            const double*, const int*, const double*, double*, const int*);

enum { order = 800 };
static double factor[order * order], product[order * order];

int main(int argc, char** argv) {
    const int n = order;
    const double one = 1, zero = 0;
    MPI_Init(&argc, &argv);
    for (int i = 0; i < n * n; i++) factor[i] = i % 7 + 1;
    for (int step = 0; step < 8; step++) {
        dgemm_("N", "N", &n, &n, &n, &one, factor, &n, factor, &n, &zero, product, &n);
        MPI_Barrier(MPI_COMM_WORLD);
    }
    printf("%g\n", product[5]);
    return MPI_Finalize();
}
