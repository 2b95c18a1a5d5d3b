// 3 ranks. Sends over communicators in which ranks have other numbers, and whose handles are used again.
// Messages between the world's ranks: 2 to 0, 1 of 4 bytes; 2 to 1, 1 of 8; 0 to 2, 1 of 12; 1 to 2, 1 of 16.
// Over the intercommunicator, rank 1 broadcasts 20 bytes to rank 2 while rank 0 stands by.
#include <mpi.h>

static int data[8];

static void pass(MPI_Comm communicator, int is_sender, int is_receiver, int to, int count) {
    if (is_sender) MPI_Send(data, count, MPI_INT, to, 0, communicator);
    if (is_receiver) MPI_Recv(data, 8, MPI_INT, MPI_ANY_SOURCE, 0, communicator, MPI_STATUS_IGNORE);
}

int main(int argc, char** argv) {
    MPI_Comm reversed, rotated, side, between, merged;
    MPI_Request request = MPI_REQUEST_NULL;
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);

    MPI_Comm_split(MPI_COMM_WORLD, 0, -rank, &reversed);
    pass(reversed, rank == 2, rank == 0, 2, 1);
    MPI_Comm_free(&reversed);

    // This receive outlives its communicator's handle.
    MPI_Comm_split(MPI_COMM_WORLD, 0, (rank + 1) % 3, &rotated);
    if (rank == 1) MPI_Irecv(data, 8, MPI_INT, MPI_ANY_SOURCE, 0, rotated, &request);
    if (rank == 2) MPI_Isend(data, 2, MPI_INT, 2, 0, rotated, &request);
    MPI_Comm_free(&rotated);
    MPI_Wait(&request, MPI_STATUS_IGNORE);

    MPI_Comm_split(MPI_COMM_WORLD, rank == 2, 0, &side);
    MPI_Intercomm_create(side, 0, MPI_COMM_WORLD, rank == 2 ? 0 : 2, 5, &between);
    pass(between, rank == 0, rank == 2, 0, 3);
    MPI_Bcast(data, 5, MPI_INT, rank == 0 ? MPI_PROC_NULL : rank == 1 ? MPI_ROOT : 1, between);

    MPI_Intercomm_merge(between, rank != 2, &merged);
    pass(merged, rank == 1, rank == 2, 0, 4);
    MPI_Finalize();
    return 0;
}
