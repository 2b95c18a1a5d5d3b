// scales SHARED_MS SERIAL_MS BYTES: computes in a region for its part of the shared time, rank 0 also for the serial
// time, and rank 0 writes a file. REGION names the second region.
#include <mpi.h>
#include <parscope.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static double now_ms(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1e3 + time.tv_nsec / 1e6;
}

static void work(int milliseconds) {
    for (const double end = now_ms() + milliseconds; now_ms() < end;)
        for (volatile int i = 0; i < 100000; i++) continue;
}

int main(int count, char** words) {
    int rank, size;
    MPI_Init(&count, &words);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    parscope_begin("shared");
    work(atoi(words[1]) / size);
    parscope_end();
    if (rank == 0) {
        parscope_begin(getenv("REGION") != NULL ? getenv("REGION") : "serial");
        work(atoi(words[2]));
        parscope_end();
        FILE* file = fopen("result.dat", "w");
        fprintf(file, "%*s", atoi(words[3]), "");
        fclose(file);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Finalize();
    return getenv("FAIL") != NULL;
}
