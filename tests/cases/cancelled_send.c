/* 1 rank. Posts two sends to itself, of 1 MiB and of 8 bytes, and cancels the first, late enough for that to have been
 * stored. Then it receives what was sent, and one more message of 8 bytes. */
#include <mpi.h>
#include <unistd.h>

#include "check.h"

int main(int argc, char** argv) {
    static char out[1 << 20], in[1 << 20];
    const MPI_Comm world = MPI_COMM_WORLD;
    MPI_Request requests[3];
    MPI_Status status;
    int cancelled = 0, done = 0;
    MPI_Init(&argc, &argv);
    MPI_Issend(out, sizeof out, MPI_CHAR, 0, 0, world, &requests[0]);
    MPI_Issend(out, 8, MPI_CHAR, 0, 0, world, &requests[1]);
    usleep(300000);
    MPI_Cancel(&requests[0]);
    for (int i = 0; i < 1000 && !done; i++) MPI_Test(&requests[0], &done, &status);
    if (done) MPI_Test_cancelled(&status, &cancelled);
    MPI_Issend(out, 8, MPI_CHAR, 0, 0, world, &requests[2]);
    for (int i = cancelled; i < 3; i++) MPI_Recv(in, sizeof in, MPI_CHAR, 0, 0, world, MPI_STATUS_IGNORE);
    MPI_Waitall(3, requests, MPI_STATUSES_IGNORE);
    printf("cancelled %d\n", cancelled);
    MPI_Finalize();
    return 0;
}
