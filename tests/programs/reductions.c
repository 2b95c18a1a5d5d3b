// 2 ranks sum 40 numbers in each step: apart|fused. Or, as a solver does, three between two exchanges: solver. Rank 0
// prints how long that took.
#include <mpi.h>
#include <stdio.h>

enum { values = 40 };
static double own[values], sums[values];

__attribute__((noipa)) static void sum_up(int first, int count) {
    if (MPI_Allreduce(own + first, sums + first, count, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD) != MPI_SUCCESS)
        puts("failed");
}

int main(int count, char** words) {
    int rank;
    MPI_Init(&count, &words);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    const char way = words[1][0];
    const double start = MPI_Wtime();
    for (int step = 0; step < (way == 's' ? 100000 : 15000); step++) {
        MPI_Sendrecv_replace(own, values, MPI_DOUBLE, 1 - rank, 0, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        if (way == 'f') sum_up(0, values);
        for (int i = 0; way != 'f' && i < (way == 's' ? 3 : values); i++) sum_up(i, 1);
    }
    if (rank == 0) printf("%f\n", MPI_Wtime() - start);
    MPI_Finalize();
}
