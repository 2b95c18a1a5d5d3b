// An uneven set-up, and then 40 steps with a known number of calls in each. With the argument `regions` it annotates
// them, and enters `tick` 50 times a step on rank 0 and 100 times on rank 1. It prints each rank's own clock for
// `uneven`.
#include <fcntl.h>
#include <mpi.h>
#include <parscope.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

static int has_regions;
static volatile double sink;

static double now(clockid_t clock) {
    struct timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec + time.tv_nsec / 1e9;
}

static inline __attribute__((always_inline)) void work(double seconds) {
    for (const double end = now(CLOCK_THREAD_CPUTIME_ID) + seconds; now(CLOCK_THREAD_CPUTIME_ID) < end;)
        for (int i = 0; i < 20000; i++) sink += i;
}

static void begin(const char* name) {
    if (has_regions) parscope_begin(name);
}

static void end(const char* name) {
    if (has_regions) parscope_end_named(name);
}

__attribute__((noinline)) void read_mesh(int rank) {
    char byte = 0;
    const int file = open(rank == 0 ? "mesh0" : "mesh1", O_CREAT | O_WRONLY, 0644);
    for (int i = 0; i < 7; i++) sink += write(file, &byte, 1);
    close(file);
    work(rank == 0 ? 0.25 : 0.01);
    MPI_Bcast(&byte, 1, MPI_CHAR, 0, MPI_COMM_WORLD);
    sink++;
}

__attribute__((noinline)) void exchange(int rank, int bytes) {
    static char out[1000], in[1000];
    MPI_Request request;
    MPI_Irecv(in, 1000, MPI_CHAR, 1 - rank, 0, MPI_COMM_WORLD, &request);
    MPI_Send(out, bytes, MPI_CHAR, 1 - rank, 0, MPI_COMM_WORLD);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

__attribute__((noinline)) void uneven(int rank) {
    double value = 1;
    work(rank == 0 ? 0.004 : 0.001);
    MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    sink += value;
}

__attribute__((noinline)) void only_on_one(void) { work(0.003); }

int main(int count, char** words) {
    int rank;
    double in_uneven = 0;
    (void)words;
    has_regions = count > 1;
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    read_mesh(rank);
    for (int step = 1; step <= 40; step++) {
        exchange(rank, step);
        const double start = now(CLOCK_MONOTONIC);
        begin("balance");
        uneven(rank);
        end("balance");
        in_uneven += now(CLOCK_MONOTONIC) - start;
        if (rank == 1) only_on_one();
        for (int i = 0; i < 50 * (rank + 1); i++) {
            begin("tick");
            for (int j = 0; j < 5000; j++) sink += j;
            end("tick");
        }
    }
    printf("%d %.6f\n", rank, in_uneven);
    MPI_Finalize();
}
