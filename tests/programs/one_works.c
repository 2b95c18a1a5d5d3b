// Rank 0 computes for a third of a second, while the other ranks sleep.
#include <mpi.h>
#include <time.h>
#include <unistd.h>

static volatile double sink;

int main(int argc, char** argv) {
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (const clock_t end = clock() + CLOCKS_PER_SEC / 3; rank == 0 && clock() < end;)
        for (int i = 0; i < 100000; i++) sink += i;
    if (rank != 0) usleep(500000);
    return MPI_Finalize();
}
