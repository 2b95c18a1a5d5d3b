/* 2 ranks. Each starts a persistent broadcast and a persistent reduction, in the other's reverse order. Rank 0, the
 * broadcast's root, starts that 0.3 s after the reduction. So rank 1 waits 0.3 s, in the line that is marked. */
#include <mpi.h>
#include <unistd.h>

#include "check.h"

int main(int argc, char** argv) {
    int rank, value = 0, one = 1, sum = 0;
    MPI_Request broadcast, reduction;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Bcast_init(&value, 1, MPI_INT, 0, MPI_COMM_WORLD, MPI_INFO_NULL, &broadcast);
    MPI_Allreduce_init(&one, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD, MPI_INFO_NULL, &reduction);
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 0) {
        MPI_Start(&reduction);
        MPI_Wait(&reduction, MPI_STATUS_IGNORE);
        usleep(300000);
        value = 7;
        MPI_Start(&broadcast);
        MPI_Wait(&broadcast, MPI_STATUS_IGNORE);
    } else {
        MPI_Start(&broadcast);
        MPI_Start(&reduction);
        MPI_Wait(&reduction, MPI_STATUS_IGNORE);
        MPI_Wait(&broadcast, MPI_STATUS_IGNORE); /* waits for the root */
    }
    CHECK(value == 7 && sum == 2);
    MPI_Request_free(&broadcast);
    MPI_Request_free(&reduction);
    MPI_Finalize();
    return 0;
}
