// Passes 100 bytes round the ranks as often as the first argument says (10 times), and 5000 bytes once. Rank 0 sleeps
// for 0.2 s before a barrier, prints "ok" and exits with the second argument (0).
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static int rank, ranks;

__attribute__((noipa)) static void pass_on(int bytes) {
    static char data[5000];
    const int next = (rank + 1) % ranks, previous = (rank + ranks - 1) % ranks;
    if (MPI_Sendrecv_replace(data, bytes, MPI_CHAR, next, 0, previous, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE)) abort();
}

int main(int argc, char** argv) {
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    for (int i = argc > 1 ? atoi(argv[1]) : 10; i > 0; i--) pass_on(100);
    pass_on(5000);
    if (rank == 0) usleep(200000);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Finalize();
    if (rank == 0) puts("ok");
    return rank == 0 && argc > 2 ? atoi(argv[2]) : 0;
}
