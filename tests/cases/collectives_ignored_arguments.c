/* 2 ranks. Collectives in which every argument that MPI must ignore is NULL or MPI_DATATYPE_NULL; 1 call of each.
 * Bytes as sent/received, to and from the other rank only (a rank's own block is given in brackets):
 * rank 0: Allgather 12/12 [12], Gatherv 0/20 [8], Scatter 16/0 [16], Alltoallv 8/12 [4], Alltoallw 24/5 [0];
 * rank 1: Allgather 12/12 [12], Gatherv 20/0, Scatter 0/16, Alltoallv 12/8 [16], Alltoallw 5/24 [0];
 * both: an in-place Alltoall 8/8 [8]. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

#include "check.h"

int main(int argc, char** argv) {
    const MPI_Comm world = MPI_COMM_WORLD;
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(world, &rank);
    const int peer = 1 - rank;

    int all[6] = {0};
    all[3 * rank] = rank + 1;
    MPI_Allgather(MPI_IN_PLACE, 999, MPI_DATATYPE_NULL, all, 3, MPI_INT, world);
    CHECK(all[0] == 1 && all[3] == 2);

    int gathered[7] = {5, 5}, five[5] = {6, 6, 6, 6, 6}, blocks[8] = {0, 0, 0, 0, 9, 9, 9, 9}, block[4] = {0};
    if (rank == 0) {
        int counts[2] = {2, 5}, offsets[2] = {0, 2};
        MPI_Gatherv(MPI_IN_PLACE, 999, MPI_DATATYPE_NULL, gathered, counts, offsets, MPI_INT, 0, world);
        MPI_Scatter(blocks, 4, MPI_INT, MPI_IN_PLACE, 999, MPI_DATATYPE_NULL, 0, world);
        CHECK(gathered[1] == 5 && gathered[6] == 6);
    } else {
        MPI_Gatherv(five, 5, MPI_INT, NULL, NULL, NULL, MPI_DATATYPE_NULL, 0, world);
        MPI_Scatter(NULL, 999, MPI_DATATYPE_NULL, block, 4, MPI_INT, 0, world);
        CHECK(block[3] == 9);
    }

    int out[8], in[8] = {0}, halves[2] = {0, 4};
    int send_counts[2][2] = {{1, 2}, {3, 4}}, receive_counts[2][2] = {{1, 3}, {2, 4}};
    for (int i = 0; i < 8; i++) out[i] = rank + 1;
    MPI_Alltoallv(out, send_counts[rank], halves, MPI_INT, in, receive_counts[rank], halves, MPI_INT, world);
    CHECK(in[0] == 1 && in[4] == 2);

    double reals[3] = {0};
    char text[5] = {0};
    int zeros[2] = {0, 0}, sends[2] = {0, 0}, receives[2] = {0, 0};
    MPI_Datatype send_types[2] = {MPI_INT, MPI_INT}, receive_types[2] = {MPI_INT, MPI_INT};
#ifdef MPICH_VERSION /* MPICH also accepts a null type beside a zero count. */
    send_types[rank] = receive_types[rank] = MPI_DATATYPE_NULL;
#endif
    if (rank == 0) {
        reals[2] = 2.5;
        sends[peer] = 3, send_types[peer] = MPI_DOUBLE, receives[peer] = 5, receive_types[peer] = MPI_CHAR;
        MPI_Alltoallw(reals, sends, zeros, send_types, text, receives, zeros, receive_types, world);
    } else {
        text[4] = 'z';
        sends[peer] = 5, send_types[peer] = MPI_CHAR, receives[peer] = 3, receive_types[peer] = MPI_DOUBLE;
        MPI_Alltoallw(text, sends, zeros, send_types, reals, receives, zeros, receive_types, world);
    }
    CHECK(reals[2] == 2.5 && text[4] == 'z');

    int swap[4] = {rank, rank, rank, rank};
    MPI_Alltoall(MPI_IN_PLACE, 999, MPI_DATATYPE_NULL, swap, 2, MPI_INT, world);
    CHECK(swap[0] == 0 && swap[3] == 1);

    MPI_Finalize();
    if (rank == 0) puts("ok");
    return 0;
}
