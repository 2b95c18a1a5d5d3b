// On two ranks, calls MPI through wrappers. Rank 0 waits for rank 1, in `solve` for longest.
#include <mpi.h>
#include <time.h>

#define APART __attribute__((noipa)) static

static int rank;
static volatile double sum;

APART void work(double seconds) {
    for (const clock_t start = clock(); rank == 1 && clock() - start < seconds * CLOCKS_PER_SEC;)
        for (int i = 0; i < 100000; i++) sum += 1;
}

APART void reduce_doubles(double* value) {
    MPI_Allreduce(MPI_IN_PLACE, value, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    sum += *value;
}

APART void global_sum(double value) {
    reduce_doubles(&value);
    sum += value;
}

static inline __attribute__((always_inline)) void meet(double delay) {
    if (delay > 0) work(delay);
    MPI_Barrier(MPI_COMM_WORLD);
}

// With three MPI functions it is an algorithm of its own.
APART void exchange(void) {
    double in = 0, out = 1;
    MPI_Request request;
    MPI_Irecv(&in, 1, MPI_DOUBLE, 1 - rank, 0, MPI_COMM_WORLD, &request);
    MPI_Send(&out, 1, MPI_DOUBLE, 1 - rank, 0, MPI_COMM_WORLD);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    sum += in;
}

APART void solve(void) {
    work(0.1);
    global_sum(1);
    work(0.02);
    exchange();
    meet(0);
    sum += 1;
}

APART void monitor(void) {
    work(0.1);
    global_sum(2);
    work(0.02);
    exchange();
    meet(0.004);  // long enough for a stray sample
    sum += 2;
}

int main(int count, char** arguments) {
    MPI_Init(&count, &arguments);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int step = 0; step < 4; step++) solve();
    monitor();
    MPI_Finalize();
}
