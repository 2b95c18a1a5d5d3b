// Each rank exchanges 8 bytes with itself as often as the argument says, as fast as it can.
#include <mpi.h>
#include <stdlib.h>

int main(int argc, char** argv) {
    double out = 0, in;
    MPI_Request requests[2];
    MPI_Init(&argc, &argv);
    for (long i = atol(argv[1]); i > 0; i--) {
        MPI_Irecv(&in, 1, MPI_DOUBLE, 0, 0, MPI_COMM_SELF, &requests[0]);
        MPI_Isend(&out, 1, MPI_DOUBLE, 0, 0, MPI_COMM_SELF, &requests[1]);
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    }
    MPI_Finalize();
    return 0;
}
