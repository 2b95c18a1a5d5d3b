/* 2 ranks. After 10 messages, rank 1 waits for one that never comes and rank 0 ends the job as the argument says:
 * "abort" (the default) MPI_Abort with code 7; "exit" exit(7); "kill" SIGKILL. Rank 0 prints ok just before.
 * Rank 0: MPI_Send 10 calls, 1000 bytes; MPI_Barrier 1; MPI_Abort 1 in the first form. Rank 1: MPI_Recv 10 calls,
 * 1000 bytes; MPI_Barrier 1; it ends inside an 11th MPI_Recv (source 0, tag 99). Neither calls MPI_Finalize. */
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int main(int argc, char** argv) {
    char data[100] = "";
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    const char* how = argc > 1 ? argv[1] : "abort";

    for (int i = 0; i < 10; i++) {
        if (rank == 0)
            MPI_Send(data, 100, MPI_CHAR, 1, 0, MPI_COMM_WORLD);
        else
            MPI_Recv(data, 100, MPI_CHAR, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 1) {
        MPI_Recv(data, 100, MPI_CHAR, 0, 99, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        return 1;
    }
    puts("ok");
    fflush(stdout);
    usleep(200000);
    if (strcmp(how, "exit") == 0) exit(7);
    if (strcmp(how, "kill") == 0) raise(SIGKILL);
    MPI_Abort(MPI_COMM_WORLD, 7);
    return 1;
}
