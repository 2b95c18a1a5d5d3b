// Ranks 0 and 1 each wait for the other's message, and any others wait for them in a barrier. Each writes a line to
// the file "stuck" first.
#include <mpi.h>
#include <stdio.h>
#include <unistd.h>

static volatile int calls;

__attribute__((noinline)) static void exchange(int rank) {
    MPI_Recv(NULL, 0, MPI_INT, 1 - rank, 7, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Send(NULL, 0, MPI_INT, 1 - rank, 7, MPI_COMM_WORLD);
    calls++;
}

__attribute__((noinline)) static void solve(int rank) {
    if (rank < 2) exchange(rank);
    MPI_Barrier(MPI_COMM_WORLD);
    calls++;
}

int main(int argc, char** argv) {
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    FILE* file = fopen("stuck", "a");
    fprintf(file, "%d\n", getpid());
    fclose(file);
    alarm(100);
    solve(rank);
    MPI_Finalize();
    return 0;
}
