/* 2 ranks. Restarts a persistent pair 10 times, waits on it while inactive, cancels a receive, frees an active send.
 * Each rank: MPI_Send_init 2 (one never started), MPI_Recv_init 1, MPI_Startall 6, MPI_Start 8, MPI_Waitall 12,
 * MPI_Irecv 1 (cancelled: no message), MPI_Cancel 1, MPI_Wait 1, MPI_Isend 1, MPI_Recv 1, MPI_Request_free 4,
 * MPI_Barrier 1. Each rank sends 11 messages, 2588 bytes (10 x 256 + 28), and receives the same. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

#include "check.h"

int main(int argc, char** argv) {
    static int out[64], in[500], last[7] = {7};
    const MPI_Comm world = MPI_COMM_WORLD;
    int rank, cancelled;
    MPI_Request pair[2], unused, request;
    MPI_Status statuses[2];
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(world, &rank);
    const int peer = 1 - rank;

    MPI_Recv_init(in, 500, MPI_INT, MPI_ANY_SOURCE, 1, world, &pair[0]);
    MPI_Send_init(out, 64, MPI_INT, peer, 1, world, &pair[1]);
    MPI_Send_init(out, 64, MPI_INT, peer, 2, world, &unused);
    MPI_Waitall(2, pair, statuses);
    for (int i = 0; i < 10; i++) {
        out[63] = i + 100 * rank;
        if (i < 6) {
            MPI_Startall(2, pair);
        } else {
            MPI_Start(&pair[0]);
            MPI_Start(&pair[1]);
        }
        MPI_Waitall(2, pair, statuses);
        CHECK(in[63] == i + 100 * peer && statuses[0].MPI_SOURCE == peer && pair[0] != MPI_REQUEST_NULL);
    }
    MPI_Waitall(2, pair, statuses);
    MPI_Request_free(&pair[0]);
    MPI_Request_free(&pair[1]);
    MPI_Request_free(&unused);

    MPI_Irecv(in, 500, MPI_INT, peer, 3, world, &request);
    MPI_Cancel(&request);
    MPI_Wait(&request, &statuses[0]);
    MPI_Test_cancelled(&statuses[0], &cancelled);
    CHECK(cancelled);

    MPI_Isend(last, 7, MPI_INT, peer, 4, world, &request);
    MPI_Request_free(&request);
    MPI_Recv(in, 500, MPI_INT, peer, 4, world, &statuses[0]);
    CHECK(in[0] == 7);
    MPI_Barrier(world);
    MPI_Finalize();
    if (rank == 0) puts("ok");
    return 0;
}
