/* 2 ranks. Wildcard receives into oversized buffers with ignored statuses, MPI_PROC_NULL peers, and a refused send.
 * Rank 0: MPI_Send 7 calls (1 to MPI_PROC_NULL, 1 that returns MPI_ERR_RANK): 5 messages, 400 bytes, all to rank 1.
 * Rank 1: MPI_Recv 3 calls (1 from MPI_PROC_NULL; 40 + 0 bytes), MPI_Irecv 2 (80 + 120 bytes), MPI_Waitany 2,
 * MPI_Mprobe 1, MPI_Mrecv 1 (160 bytes): 5 messages, 400 bytes, all from rank 0.
 * Both: MPI_Sendrecv 1 call with MPI_PROC_NULL on both sides: no message, 0 bytes. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

#include "check.h"

int main(int argc, char** argv) {
    static int a[1000], b[1000];
    const MPI_Comm world = MPI_COMM_WORLD;
    int rank, n;
    MPI_Status status;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(world, &rank);

    if (rank == 0) {
        const int counts[5] = {10, 0, 20, 30, 40};
        for (int i = 0; i < 5; i++) {
            a[0] = counts[i];
            MPI_Send(a, counts[i], MPI_INT, 1, i, world);
        }
        MPI_Send(a, 1000, MPI_INT, MPI_PROC_NULL, 0, world);
        MPI_Comm_set_errhandler(world, MPI_ERRORS_RETURN);
        MPI_Error_class(MPI_Send(a, 1000, MPI_INT, 12345678, 0, world), &n);
        CHECK(n == MPI_ERR_RANK);
        MPI_Comm_set_errhandler(world, MPI_ERRORS_ARE_FATAL);
    } else {
        MPI_Recv(a, 1000, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, world, MPI_STATUS_IGNORE);
        CHECK(a[0] == 10);
        MPI_Recv(a, 1000, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, world, &status);
        MPI_Get_count(&status, MPI_INT, &n);
        CHECK(n == 0 && status.MPI_SOURCE == 0 && status.MPI_TAG == 1);

        MPI_Request requests[3] = {MPI_REQUEST_NULL, MPI_REQUEST_NULL, MPI_REQUEST_NULL};
        MPI_Irecv(a, 1000, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, world, &requests[2]);
        MPI_Irecv(b, 1000, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, world, &requests[1]);
        for (int i = 0; i < 2; i++) MPI_Waitany(3, requests, &n, MPI_STATUS_IGNORE);
        CHECK(a[0] == 20 && b[0] == 30);

        MPI_Message message;
        MPI_Mprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, world, &message, MPI_STATUS_IGNORE);
        MPI_Mrecv(a, 1000, MPI_INT, &message, MPI_STATUS_IGNORE);
        CHECK(a[0] == 40);

        MPI_Recv(a, 1000, MPI_INT, MPI_PROC_NULL, 0, world, &status);
        MPI_Get_count(&status, MPI_INT, &n);
        CHECK(n == 0 && status.MPI_SOURCE == MPI_PROC_NULL);
    }
    MPI_Sendrecv(a, 1000, MPI_INT, MPI_PROC_NULL, 0, b, 1000, MPI_INT, MPI_PROC_NULL, 0, world, MPI_STATUS_IGNORE);
    MPI_Finalize();
    if (rank == 0) puts("ok");
    return 0;
}
