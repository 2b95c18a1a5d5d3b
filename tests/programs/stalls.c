// 2 ranks. After 5 barriers each writes its process id to the file "pidRANK". Rank 1 then waits for a message with
// tag 42, which rank 0 sends once the file "go" exists. The file "crash" makes rank 0 fault instead.
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

int main(int argc, char** argv) {
    char name[16];
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int i = 0; i < 5; i++) MPI_Barrier(MPI_COMM_WORLD);
    snprintf(name, sizeof name, "pid%d", rank);
    FILE* file = fopen(name, "w");
    fprintf(file, "%d\n", getpid());
    fclose(file);

    alarm(100);
    if (rank == 1) MPI_Recv(NULL, 0, MPI_INT, 0, 42, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    if (rank == 0) {
        for (; access("go", F_OK) != 0; usleep(10000))
            if (access("crash", F_OK) == 0) raise(SIGSEGV);
        MPI_Send(NULL, 0, MPI_INT, 1, 42, MPI_COMM_WORLD);
    }
    MPI_Finalize();
    return 0;
}
