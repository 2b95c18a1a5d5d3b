// 2 ranks. Rank 0 sends with datatypes that take turns at one handle: 12 bytes, then 40, then 4100 MiB, which is the
// same mebibyte over and over.
#include <mpi.h>

static char data[1 << 20];

static void pass(int rank, int blocks, int length) {
    MPI_Datatype type;
    MPI_Type_vector(blocks, length, 0, MPI_CHAR, &type);
    MPI_Type_commit(&type);
    if (rank == 0) MPI_Send(data, 1, type, 1, 0, MPI_COMM_WORLD);
    if (rank == 1) MPI_Recv(data, 1, type, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Type_free(&type);
}

int main(int argc, char** argv) {
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    pass(rank, 1, 12);
    pass(rank, 1, 40);
    pass(rank, 4100, sizeof data);
    MPI_Finalize();
    return 0;
}
