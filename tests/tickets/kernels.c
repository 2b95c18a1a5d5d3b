// Small MPI and OpenMP kernels, each with one mistake. Usage: kernels NAME [cured]
#include <fcntl.h>
#include <mpi.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#define NOINLINE __attribute__((noinline))

enum { length = 4000 };
static double values[length];
static double result;
static int rank;
static bool is_cured;

NOINLINE void polynomial(double* restrict a, int n) {
#pragma omp parallel for
    for (int i = 0; i < n; i++) {
        const double x = a[i];
        a[i] = ((((x * .1 + .2) * x + .1) * x + .05) * x + .1) * x + .1;
    }
}

NOINLINE double dot(const double* a, const double* b, int n) {
    double sum = 0;
    for (int i = 0; i < n; i++) sum += a[i] * b[i];
    return sum;
}

NOINLINE void wait_for_licence(void) { result += usleep(10000); }

static void iterate(int times) {
    for (int i = 0; i < times; i++) polynomial(values, length);
}

static void reduce(void) { MPI_Allreduce(values, &result, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD); }

static void take_steps(int iterations) {
    for (int step = 0; step < 200; step++) {
        iterate(iterations);
        reduce();
    }
}

static void in_cache(void) { take_steps(600); }
static void long_in_cache(void) { take_steps(4000); }

static void sweep_large_array(int steps) {
    enum { size = 2000000 };
    double* large = calloc(size, sizeof(double));
    for (int step = 0; step < steps; step++) {
        polynomial(large, size);
        reduce();
    }
    free(large);
}

static void threaded(void) { sweep_large_array(5000); }
static void briefly_threaded(void) { sweep_large_array(400); }

static void dots(void) {
    enum { count = 100 };
    for (int step = 0; step < 30000; step++) {
        double own[count];
        double all[count];
        for (int j = 0; j < count; j++) {
            own[j] = dot(values, values + j, 16);
            if (!is_cured) MPI_Allreduce(own + j, all + j, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
        }
        if (is_cured) MPI_Allreduce(own, all, count, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
        result += all[0];
    }
}

static void sleep_in_each_step(bool sleeps) {
    for (int step = 0; step < 100; step++) {
        iterate(10000);
        if (sleeps && !is_cured) wait_for_licence();
        reduce();
    }
}

static void one_sleeps(void) { sleep_in_each_step(rank == 1); }
static void all_sleep(void) { sleep_in_each_step(true); }

static void file_lock(void) {
    const int file = open("shared.lock", O_CREAT | O_RDWR, 0644);
    for (int step = 0; step < 200; step++) {
        if (is_cured) iterate(10000);
        flock(file, LOCK_EX);
        if (!is_cured) iterate(10000);
        flock(file, LOCK_UN);
    }
    MPI_Barrier(MPI_COMM_WORLD);
}

static void slows(void) {
    for (int step = 0; step < 200; step++) {
        iterate(is_cured ? 2000 : 2000 + 200 * step);
        reduce();
    }
}

static void polls(void) {
    MPI_Request stop;
    int has_come = 0;
    MPI_Irecv(NULL, 0, MPI_INT, rank, 0, MPI_COMM_WORLD, &stop);
    for (int piece = 0; piece < 8000000; piece++) {
        result += dot(values, values, 350);
        if (!is_cured || piece % 10 == 0) MPI_Test(&stop, &has_come, MPI_STATUS_IGNORE);
    }
    MPI_Send(NULL, 0, MPI_INT, rank, 0, MPI_COMM_WORLD);
    MPI_Wait(&stop, MPI_STATUS_IGNORE);
}

int main(int argc, char** argv) {
    static const struct {
        const char* name;
        void (*run)(void);
    } kernels[] = {{"in_cache", in_cache},
                   {"threaded", threaded},
                   {"dots", dots},
                   {"one_sleeps", one_sleeps},
                   {"all_sleep", all_sleep},
                   {"file_lock", file_lock},
                   {"slows", slows},
                   {"polls", polls},
                   {"briefly_threaded", briefly_threaded},
                   {"long_in_cache", long_in_cache}};
    int provided = 0;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    is_cured = argc > 2;
    for (size_t i = 0; i < sizeof kernels / sizeof *kernels; i++)
        if (strcmp(argv[1], kernels[i].name) == 0) kernels[i].run();
    if (rank == 0) printf("%g\n", result);
    return MPI_Finalize();
}
