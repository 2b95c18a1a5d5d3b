// Four million dot products of 64 elements, each with an all-reduce of its own. Prints how long they took.
#include <mpi.h>
#include <stdio.h>

enum { length = 64, vectors = 100, rounds = 40000 };
static double data[length + vectors];

__attribute__((noinline)) static double dot(const double* a, const double* b) {
    double sum = 0;
    for (int i = 0; i < length; i++) sum += a[i] * b[i];
    return sum;
}

int main(int argc, char** argv) {
    MPI_Init(&argc, &argv);
    for (int i = 0; i < length + vectors; i++) data[i] = argc;
    const double start = MPI_Wtime();
    for (int i = 0; i < rounds * vectors; i++) {
        const double own = dot(data, data + i % vectors);
        double all = 0;
        MPI_Allreduce(&own, &all, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    }
    printf("took %.4f s\n", MPI_Wtime() - start);
    return MPI_Finalize();
}
