// paced STEPS SHARED_MS SERIAL_MS: each step takes its ranks' part of the shared time and all of the serial time, by
// the clock, and ends in an all-reduce. It prints its settings, and fails where FAIL_ON is its number of ranks.
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

static const char* setting(const char* name) { return getenv(name) != NULL ? getenv(name) : "unset"; }

int main(int count, char** words) {
    int rank, size;
    MPI_Init(&count, &words);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    printf("rank %d of %d: threads %s, mode %s\n", rank, size, setting("OMP_NUM_THREADS"), setting("MODE"));
    fflush(stdout);
    const double step_s = (atof(words[2]) / size + atof(words[3])) / 1e3;
    const double start = MPI_Wtime();
    for (int step = 1; step <= atoi(words[1]); step++) {
        while (MPI_Wtime() < start + step * step_s)
            for (volatile int i = 0; i < 1000; i++) continue;
        int sum = 0;
        MPI_Allreduce(&step, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    }
    MPI_Finalize();
    return atoi(setting("FAIL_ON")) == size ? 3 : 0;
}
