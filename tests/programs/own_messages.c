// One rank that does nothing for half a second but send itself messages, so that measuring is much of its time.
#include <mpi.h>
#include <time.h>

int main(int argc, char** argv) {
    int out = 1, in = 0;
    MPI_Init(&argc, &argv);
    for (const clock_t end = clock() + CLOCKS_PER_SEC / 2; clock() < end;) {
        for (int i = 0; i < 10000; i++) {
            MPI_Request requests[2];
            MPI_Irecv(&in, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, &requests[0]);
            MPI_Isend(&out, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, &requests[1]);
            MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
        }
    }
    return MPI_Finalize();
}
