// In each of 50 steps every rank computes for 4 ms. Then the ranks from the one given on sleep for 10 ms, and all meet.
// Each prints how long it slept.
#include <mpi.h>
#include <unistd.h>

#include "parts.h"

__attribute__((noipa)) static void wait_for_licence(void) { CHECK(usleep(10000) == 0); }

int main(int argc, char** argv) {
    int rank;
    double slept = 0;
    usleep(100000);
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int step = 0; step < 50; step++) {
        compute(0.004);
        const double start = MPI_Wtime();
        if (rank >= atoi(argv[1])) wait_for_licence();
        slept += MPI_Wtime() - start;
        MPI_Barrier(MPI_COMM_WORLD);
    }
    printf("%d %f\n", rank, slept);
    MPI_Finalize();
}
