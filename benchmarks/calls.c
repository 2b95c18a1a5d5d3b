// Times MPI calls that do as little as they can, on one rank, and prints what it found as JSON.
//   calls messages | fortran | polls | nothing
#include <math.h>
#include <mpi.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

// A batch is long enough to hold its share of a tool's rare costs, such as emptying a buffer.
enum { BATCHES = 11, CALLS_IN_BATCH = 300000 };

static double now_ns(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return 1e9 * time.tv_sec + time.tv_nsec;
}

static void read_cycle_counter(void) {
#if defined(__x86_64__)
    __asm__ volatile("rdtsc" ::: "rax", "rdx");
#elif defined(__aarch64__)
    uint64_t ticks;
    __asm__ volatile("mrs %0, cntvct_el0" : "=r"(ticks));
#else
    now_ns();
#endif
}

static void floors(void) {
    for (int i = 0; i < 2 * CALLS_IN_BATCH; i++) read_cycle_counter();
}

static void messages(void) {
    double out = 0, in;
    MPI_Request requests[2];
    MPI_Status statuses[2];
    for (int i = 0; i < CALLS_IN_BATCH / 3; i++) {
        MPI_Irecv(&in, 1, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD, &requests[0]);
        MPI_Isend(&out, 1, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD, &requests[1]);
        MPI_Waitall(2, requests, statuses);
    }
}

void exchange_in_fortran(int rounds);

static void fortran(void) { exchange_in_fortran(CALLS_IN_BATCH / 3); }

static void polls(void) {
    double out = 0, in;
    MPI_Request request;
    MPI_Status status;
    MPI_Irecv(&in, 1, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD, &request);
    for (int i = 0, done; i < CALLS_IN_BATCH; i++) MPI_Test(&request, &done, &status);
    MPI_Send(&out, 1, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD);
    MPI_Wait(&request, &status);
}

static double least_ns_a_call(void (*batch)(void)) {
    double least = INFINITY;
    for (int i = 0; i < BATCHES; i++) {
        const double start = now_ns();
        batch();
        const double each = (now_ns() - start) / CALLS_IN_BATCH;
        if (each < least) least = each;
    }
    return least;
}

static long peak_memory_kib(void) {
    char line[256];
    long size = 0;
    FILE* status = fopen("/proc/self/status", "r");
    while (fgets(line, sizeof line, status) != NULL) sscanf(line, "VmHWM: %ld", &size);
    fclose(status);
    return size;
}

int main(int argc, char** argv) {
    MPI_Init(&argc, &argv);
    void (*batch)(void) = NULL;
    if (strcmp(argv[1], "messages") == 0) batch = messages;
    if (strcmp(argv[1], "fortran") == 0) batch = fortran;
    if (strcmp(argv[1], "polls") == 0) batch = polls;
    if (batch != NULL) {
        const double call_ns = least_ns_a_call(batch);
        printf("{\"call_ns\": %f, \"floor_ns\": %f, \"calls\": %d, \"memory_bytes\": %ld}\n", call_ns,
               least_ns_a_call(floors), BATCHES * CALLS_IN_BATCH, 1024 * peak_memory_kib());
    }
    MPI_Finalize();
    return 0;
}
