// Loops of known steps, in the shapes that programs have: time_steps SHAPE STEPS. Rank 0 prints the seconds that they
// took. Without -DWITH_MPI the shapes are `regions`, `writes` and `buffered`.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define APART __attribute__((noinline))

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + time.tv_nsec / 1e9;
}

// It goes by CPU time, so that the samples are as many on a busy machine.
static inline __attribute__((always_inline)) void spin(double microseconds) {
    struct timespec time;
    for (double end = 0, at = -1; at < end;) {
        for (volatile int i = 0; i < 20000; i++) continue;
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
        at = time.tv_sec * 1e6 + time.tv_nsec / 1e3;
        if (end == 0) end = at + microseconds;
    }
}

APART void update(double microseconds) { spin(microseconds); }
APART void set_up(void) { spin(50e3); }
APART void rebuild_mesh(void) { spin(150e3); }

#ifdef WITH_MPI
#include <mpi.h>

static int rank, size;
static volatile int after_call;  // so that no call is a jump

APART void sum(void) {
    double mine = 1, all;
    MPI_Allreduce(&mine, &all, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    after_call++;
}

APART void halo(int sides, int polls) {
    for (int side = 0; side < sides; side++) {
        double out = 1, in;
        MPI_Request requests[2];
        MPI_Irecv(&in, 1, MPI_DOUBLE, (rank + size - 1) % size, side, MPI_COMM_WORLD, &requests[0]);
        MPI_Isend(&out, 1, MPI_DOUBLE, (rank + 1) % size, side, MPI_COMM_WORLD, &requests[1]);
        for (int done = !polls; !done;) MPI_Testall(2, requests, &done, MPI_STATUSES_IGNORE);
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    }
}

APART void solve(int iterations) {
    for (int i = 0; i < iterations; i++) {
        update(100);
        sum();
    }
}

static void take_steps(const char* shape, int steps) {
    const int is_inline = !strcmp(shape, "inline"), is_nth = !strcmp(shape, "nth"), hangs = !strcmp(shape, "hang");
    const int sides = !strcmp(shape, "sides") ? 6 : 1;
    if (!strcmp(shape, "none")) {
        for (int i = 0; i < 3; i++) solve(1), rebuild_mesh();
    } else if (!strcmp(shape, "phases")) {
        for (int step = 0; step < steps / 3; step++) update(2000), sum();
        set_up();
        for (int step = steps / 3; step < steps; step++) halo(1, 0), update(2000);
    } else if (!strcmp(shape, "occasional")) {
        for (int step = 0; step < steps; step++) {
            const int round = step / 25, place = step % 25;
            update(3000);
            sum();
            if (place == 2 + round * round % 7 || place == 13 + round * 4 % 9) MPI_Barrier(MPI_COMM_WORLD);
            if (place == 24) MPI_Bcast(&steps, 1, MPI_INT, 0, MPI_COMM_WORLD);
        }
    } else if (!strcmp(shape, "slow") || !strcmp(shape, "slowing") || hangs) {
        for (int step = 1; step <= steps; step++) {
            update(strcmp(shape, "slowing") ? 2000 : 500 + 5000.0 * step / steps);
            if (!strcmp(shape, "slow") && step == 40 && rank == size - 1) rebuild_mesh();
            sum();
        }
        if (hangs) MPI_Recv(&steps, 1, MPI_INT, (rank + 1) % size, 99, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    } else {
        for (int step = 0; step < steps; step++) {
            const int iterations = 3 + step * step % 11;
            halo(sides, !strcmp(shape, "polling"));
            update(1500);
            if (!strcmp(shape, "solver")) solve(iterations);
            for (int i = 0; is_inline && i < iterations; i++) update(100), sum();
            if ((is_nth || !strcmp(shape, "solver")) && step % 7 == 0) MPI_Barrier(MPI_COMM_WORLD);
        }
    }
}
#else
static const int rank = 0;

static void take_steps(const char* shape, int steps) {
    FILE* log = fopen("log", "w");
    for (int step = 0; step < steps; step++) {
        if (strcmp(shape, "regions")) {
            update(1500);
            fprintf(log, "step %d: %500s\n", step, "");
            if (!strcmp(shape, "writes")) fflush(log);
            continue;
        }
#pragma omp parallel num_threads(1)
        update(1000);
        for (int i = 0; i < 3 + step * step % 11; i++) {
#pragma omp parallel num_threads(1)
            update(100);
        }
    }
}
#endif

int main(int count, char** words) {
#ifdef WITH_MPI
    MPI_Init(&count, &words);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    for (int i = 0; i < 20; i++) sum();
#endif
    set_up();
    const double start = now();
    take_steps(words[1], atoi(words[2]));
    if (rank == 0) printf("%f\n", now() - start);
#ifdef WITH_MPI
    MPI_Finalize();
#endif
    return 0;
}
