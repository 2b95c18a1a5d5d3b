// 2 ranks, for the timeline. Each computes in a function of its own while the other waits for its message. Then rank 0
// sleeps, inside two regions, for longer than a collector's snapshots are apart, and rank 1 waits for it.
#include <mpi.h>
#include <parscope.h>
#include <time.h>
#include <unistd.h>

static volatile double sink;

#define WORK(name)                                                             \
    __attribute__((noipa)) static void name(void) {                            \
        for (const clock_t end = clock() + CLOCKS_PER_SEC / 8; clock() < end;) \
            for (int i = 0; i < 200000; i++) sink += i;                        \
    }
WORK(first_leg)
WORK(second_leg)

int main(int argc, char** argv) {
    int rank, baton = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    parscope_begin("race");
    if (rank == 0) {
        first_leg();
        MPI_Send(&baton, 1, MPI_INT, 1, 1, MPI_COMM_WORLD);
        MPI_Recv(&baton, 1, MPI_INT, 1, 2, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    } else {
        MPI_Recv(&baton, 1, MPI_INT, 0, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        second_leg();
        MPI_Send(&baton, 1, MPI_INT, 0, 2, MPI_COMM_WORLD);
    }
    parscope_begin("rest");
    if (rank == 0) usleep(1600000);
    MPI_Barrier(MPI_COMM_WORLD);
    parscope_end();
    parscope_end();
    return MPI_Finalize();
}
