// halo STEPS EVERY MICROSECONDS: ranks exchange with irregular neighbours. In one step of EVERY, rank 1 first runs
// `refine` for about that long. Each message carries the time of its sending, so the program prints how long all
// ranks waited in MPI_Waitall, as a full trace would have it.
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { most = 64 };
static volatile double sink;

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC_RAW, &time);
    return time.tv_sec + 1e-9 * time.tv_nsec;
}

__attribute__((noinline)) static void sweep(void) {
    for (int i = 0; i < 500; i++) sink += i;
}

__attribute__((noinline)) static void refine(double seconds) {
    for (const double end = now() + seconds; now() < end;)
        for (int i = 0; i < 200; i++) sink -= i;
}

static int are_neighbours(int a, int b) { return a != b && (abs(a - b) == 1 || (a * b + a + b) % 7 == 3); }

int main(int argc, char** argv) {
    int rank, size;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    if (argc != 4 || size > most) MPI_Abort(MPI_COMM_WORLD, 2);
    const long steps = atol(argv[1]), every = atol(argv[2]);
    const double delay = atof(argv[3]) * 1e-6;
    double waited = 0, all;
    for (long step = 1; step <= steps; step++) {
        MPI_Request requests[2 * most];
        MPI_Status statuses[2 * most];
        double sent[most], received[most] = {0}, last = 0;
        int count = 0;
        sweep();
        if (rank == 1 && step % every == 0) refine(delay * (0.5 + drand48()));
        for (int peer = 0; peer < size; peer++)
            if (are_neighbours(rank, peer))
                MPI_Irecv(&received[peer], 1, MPI_DOUBLE, peer, 0, MPI_COMM_WORLD, &requests[count++]);
        for (int peer = 0; peer < size; peer++) {
            if (!are_neighbours(rank, peer)) continue;
            sent[peer] = now();
            MPI_Isend(&sent[peer], 1, MPI_DOUBLE, peer, 0, MPI_COMM_WORLD, &requests[count++]);
        }
        const double entered = now();
        MPI_Waitall(count, requests, statuses);
        for (int peer = 0; peer < size; peer++) last = received[peer] > last ? received[peer] : last;
        waited += last > entered ? last - entered : 0;
    }
    MPI_Reduce(&waited, &all, 1, MPI_DOUBLE, MPI_SUM, 0, MPI_COMM_WORLD);
    if (rank == 0) printf("%.6f\n", all);
    MPI_Finalize();
    return 0;
}
