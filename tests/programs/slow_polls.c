// slow_polls sleep|work, on 2 ranks. Rank 0 works for 0.4 s and sends. Rank 1 sleeps or works between its polls for
// that message, and then works for a little longer.
#include <mpi.h>
#include <string.h>
#include <time.h>

static void work(double seconds) {
    struct timespec start, now;
    clock_gettime(CLOCK_MONOTONIC, &start);
    do clock_gettime(CLOCK_MONOTONIC, &now);
    while (now.tv_sec - start.tv_sec + 1e-9 * (now.tv_nsec - start.tv_nsec) < seconds);
}

int main(int argc, char** argv) {
    int rank, data = 0, done = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (rank == 0) {
        work(0.4);
        MPI_Send(&data, 1, MPI_INT, 1, 0, MPI_COMM_WORLD);
    } else {
        MPI_Request request;
        MPI_Irecv(&data, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, &request);
        while (MPI_Test(&request, &done, MPI_STATUS_IGNORE), !done) {
            if (strcmp(argv[1], "sleep") == 0) {
                nanosleep(&(struct timespec){0, 2000000}, NULL);
            } else {
                work(0.002);
            }
        }
        work(0.03);
    }
    return MPI_Finalize();
}
