// Ranks that do nothing for a third of a second but meet.
#include <mpi.h>

int main(int argc, char** argv) {
    MPI_Init(&argc, &argv);
    const double end = MPI_Wtime() + 0.33;
    for (int goes_on = 1; goes_on;) {
        goes_on = MPI_Wtime() < end;
        MPI_Allreduce(MPI_IN_PLACE, &goes_on, 1, MPI_INT, MPI_MIN, MPI_COMM_WORLD);
    }
    return MPI_Finalize();
}
