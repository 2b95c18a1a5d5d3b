// 2 ranks. Rank 0 sends five messages of 32 bytes. Two are too long for their receives, one in MPI_Wait and one in
// MPI_Waitall, and count as sent only. Rank 1 receives the other three, 96 bytes, after each failure and beside one.
// A wait that is refused for its arguments completes nothing.
#include <mpi.h>

#include "check.h"

int main(int argc, char** argv) {
    static int a[8], b[8];
    const MPI_Comm world = MPI_COMM_WORLD;
    MPI_Request requests[2];
    MPI_Status statuses[2];
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(world, &rank);
    MPI_Comm_set_errhandler(world, MPI_ERRORS_RETURN);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    for (int tag = 0; rank == 0 && tag < 5; tag++) MPI_Send(a, 8, MPI_INT, 1, tag, world);
    MPI_Barrier(world);
    if (rank == 1) {
        MPI_Irecv(a, 1, MPI_INT, 0, 0, world, &requests[0]);
        CHECK(MPI_Wait(&requests[0], MPI_STATUS_IGNORE) != MPI_SUCCESS);
        MPI_Irecv(a, 8, MPI_INT, 0, 1, world, &requests[0]);
        CHECK(MPI_Test(&requests[0], NULL, MPI_STATUS_IGNORE) != MPI_SUCCESS);
        CHECK(MPI_Wait(&requests[0], MPI_STATUS_IGNORE) == MPI_SUCCESS);

        MPI_Irecv(a, 8, MPI_INT, 0, 2, world, &requests[0]);
        MPI_Irecv(b, 1, MPI_INT, 0, 3, world, &requests[1]);
        CHECK(MPI_Waitall(2, requests, statuses) == MPI_ERR_IN_STATUS);
        MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
        MPI_Irecv(a, 8, MPI_INT, 0, 4, world, &requests[0]);
        CHECK(MPI_Wait(&requests[0], MPI_STATUS_IGNORE) == MPI_SUCCESS);
    }
    MPI_Finalize();
    return 0;
}
